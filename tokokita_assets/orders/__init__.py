"""What people edit: fields, rules, tables, cities and the gate. No files, clock or Dagster."""
