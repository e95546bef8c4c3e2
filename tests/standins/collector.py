"""An OpenTelemetry collector's OTLP/HTTP receiver. It decodes real protobuf, and refuses what is not."""

import asyncio
from dataclasses import dataclass

from aiohttp import web
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

PROTOBUF = "application/x-protobuf"


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    start: int
    end: int
    failed: bool
    attributes: dict
    resource: dict


def values(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}


class CollectorStandIn:
    def __init__(self):
        self.spans, self.bodies, self.headers = [], [], []
        self.frozen = False

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post("/v1/traces", self._export)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    async def _export(self, request):
        self.headers.append(request.headers)
        self.bodies.append(body := await request.read())
        if self.frozen:
            await asyncio.Event().wait()
        if request.content_type != PROTOBUF:
            return web.Response(status=415)
        try:
            batches = ExportTraceServiceRequest.FromString(body).resource_spans
        except DecodeError:
            return web.Response(status=400)
        found = [(span, batch) for batch in batches for scope in batch.scope_spans for span in scope.spans]
        if any((len(span.trace_id), len(span.span_id)) != (16, 8) for span, _ in found):
            return web.Response(status=400)
        self.spans += [
            Span(
                span.name,
                span.trace_id.hex(),
                span.span_id.hex(),
                span.parent_span_id.hex(),
                span.start_time_unix_nano,
                span.end_time_unix_nano,
                span.status.code == span.status.STATUS_CODE_ERROR,
                values(span.attributes),
                values(batch.resource.attributes),
            )
            for span, batch in found
        ]
        return web.Response(content_type=PROTOBUF)
