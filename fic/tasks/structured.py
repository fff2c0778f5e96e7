"""Structured records as `facts` tasks."""

from typing import Any

from fic.tasks.tables import column_key

INTENT = "Write a short description that mentions every detail."


def readable(field: str) -> str:
    return column_key(field).replace("_", " ") or field


def intent(record: dict[str, Any]) -> str:
    return str(record.get("intent") or INTENT).strip()


def statement(field: str, value: Any) -> str:
    return f"The {readable(field)} is {value}."
