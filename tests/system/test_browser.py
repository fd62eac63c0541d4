"""The report in headless Chromium, on a phone, a tablet, a desktop and paper."""

import pytest

from tests.browser import keep
from tests.report.scenes import SCENES, set_language
from tokokita_assets.report.page import write_report

pytestmark = pytest.mark.system
PAPER = 703  # A4 less its margins.
# Figures that are cut or broken over lines, and cards that are wider inside than out.
MISFITS = """() => [...document.querySelectorAll('.card, .figure, .source, td + td, summary b')].filter(element => {
    const range = document.createRange();
    range.selectNodeContents(element);
    const lines = new Set([...range.getClientRects()].map(box => Math.round(box.top))).size;
    const isFigure = element.matches('.figure, td + td, summary b');
    return element.scrollWidth > element.clientWidth + 1 || (isFigure && lines > 1);
}).map(element => element.innerText.slice(0, 60))"""


def look_at(page, path, name):
    """Yields once for each width, with the page checked to fit it."""
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    for width in (360, 768, 1280, PAPER):
        page.emulate_media(media="print" if width == PAPER else "screen")
        page.set_viewport_size({"width": width, "height": 800})
        keep(page, f"{name}-{width}", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(MISFITS) == [], width
        yield
    assert (complaints, set(requests), page.locator("script, img").count()) == ([], {path.as_uri()}, 0)


@pytest.mark.parametrize("build", SCENES)
def test_the_report_tells_the_truth_at_every_width_in_both_languages(shop, page, build):
    set_language(shop, "en")
    scene = build(shop)
    for position, language in enumerate(("en", "id")):
        set_language(shop, language)
        path = write_report(shop.home, scene.days, shop.root.parent / "report.html")
        assert [text for text in scene.lacks if text in path.read_text().partition("<body>")[2]] == []
        for _ in look_at(page, path, f"{build.__name__}-{language}"):
            for selector, *texts in scene.shows:
                assert texts[position] in " ".join(page.locator(selector).inner_text().split())


def test_the_demos_page_comes_back_after_a_report_of_one_day(shop, page):
    shop.cli("demo")
    shop.cli("report", "2026-11-17", "2026-11-30", "--out", str(shop.root.parent / "fortnight.html"))
    page.set_viewport_size({"width": 1180, "height": 1060})
    page.goto((shop.root.parent / "fortnight.html").as_uri())
    keep(page, "report")
    settings = shop.home.settings_file.read_text()
    for language, heading, restated in (
        ("en", "1 to 30", "Restated from"),
        ("id", "1 sampai 30", "Direvisi dari"),
    ):
        shop.configure(f'language = "{language}"\n{settings}')
        shop.cli("report", "2026-11-02")
        shop.cli("run")
        for _ in look_at(page, shop.home.report_file, f"demo-{language}"):
            assert page.locator("h1").inner_text() == f"{heading} November 2026"
            assert restated in page.locator("#days").inner_text()
            assert "Kemeja Batik" in page.locator("#returns").inner_text()
