"""Why a row is set aside. The first reason that applies, in this order, gives the row its class."""

from enum import IntEnum


class Reason(IntEnum):
    NONE = 0
    NEWER_FILE = 1
    MOVED_TO_ANOTHER_DAY = 2
    COPY_OF_FILE = 3
    WRONG_CELL_COUNT = 4
    NO_ORDER_ID = 5
    UNREADABLE_TIME = 6
    BAD_QUANTITY = 7
    MISSING_PRICE = 8
    UNREADABLE_PRICE = 9
    NEGATIVE_PRICE = 10
    BAD_DISCOUNT = 11
    UNKNOWN_STATUS = 12
    REPEATED_LINE = 13
    CANCELLED_STATUS = 14
    CANCELLATION_TIME = 15

    @property
    def label(self) -> str:
        return self.name.lower() if self else ""

    @property
    def row_class(self) -> str:
        if self is Reason.NONE:
            return "valid"
        if self <= Reason.COPY_OF_FILE:
            return "superseded"
        if self <= Reason.UNKNOWN_STATUS:
            return "rejected"
        return "duplicate" if self is Reason.REPEATED_LINE else "cancelled"


# The raw column that holds the offending value.
OFFENDING_COLUMN = {
    Reason.WRONG_CELL_COUNT: "cacat",
    Reason.UNREADABLE_TIME: "waktu_pesanan",
    Reason.BAD_QUANTITY: "jumlah",
    Reason.UNREADABLE_PRICE: "harga",
    Reason.NEGATIVE_PRICE: "harga",
    Reason.BAD_DISCOUNT: "diskon",
    Reason.UNKNOWN_STATUS: "status",
    Reason.CANCELLED_STATUS: "status",
    Reason.CANCELLATION_TIME: "waktu_batal",
}
