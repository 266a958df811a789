"""One scrape for the whole cluster: the front's metrics and every answering replica's."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from prometheus_client import Metric, generate_latest
from prometheus_client.parser import text_string_to_metric_families
from ray import serve
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from ..http.metrics import Metrics

SCRAPE_SECONDS = 5


@dataclass(frozen=True)
class Scrape:
    deployment: str
    replica: str
    text: bytes

    @classmethod
    def of(cls, metrics: Metrics) -> "Scrape":
        """This replica's. It blocks."""
        context = serve.get_replica_context()
        return cls(context.deployment, context.replica_id.unique_id, metrics.text())


class ClusterMetrics:
    def __init__(self, own: Metrics, answering: DeploymentHandle[Any]) -> None:
        self._own, self._answering = own, answering

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterable[Metric]:
        families: dict[str, Metric] = {}
        for scrape in self._scrapes():
            source = {"deployment": scrape.deployment, "replica": scrape.replica}
            for family in text_string_to_metric_families(scrape.text.decode()):
                empty = Metric(family.name, family.documentation, family.type)
                families.setdefault(family.name, empty).samples.extend(
                    sample._replace(labels=sample.labels | source) for sample in family.samples
                )
        return families.values()

    def _scrapes(self) -> list[Scrape]:
        """A replica that is slow or dead is left out."""
        scrapes = [Scrape.of(self._own)]
        with suppress(RayServeException, TimeoutError):
            replies = self._answering.broadcast("scrape")
            scrapes += replies.results(timeout_s=SCRAPE_SECONDS, return_exceptions=True)
        return [scrape for scrape in scrapes if isinstance(scrape, Scrape)]
