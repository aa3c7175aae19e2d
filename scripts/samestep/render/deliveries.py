"""What became of a notification."""

from collections.abc import Iterable

from samestep.monitor.notifiers import Delivery
from samestep.render.markdown import inert
from samestep.wording import count


def delivery_lines(deliveries: Iterable[Delivery]) -> list[str]:
    return [f"- {delivery_text(delivery)}" for delivery in deliveries]


def delivery_text(delivery: Delivery) -> str:
    if delivery.ok:
        return f"{delivery.target}: sent"
    tries = count(delivery.attempts, "attempt")
    return f"{delivery.target}: FAILED after {tries}: {inert(delivery.error)}"
