"""A JSON Schema's fields, each with its value, its status and its evidence."""
