"""The HTTP parser. uvicorn's default drops the body of a request that offers `Upgrade: h2c`, as curl and Java do."""

import sys

from uvicorn.protocols.http.zttp_impl import ZttpProtocol

from lindisc.api.problems import problem


class Protocol(ZttpProtocol):
    def send_400_response(self, msg: str) -> None:
        """What never reaches the application is still refused in the API's own form."""
        if "size limit" in str(sys.exception()):
            reply = problem(
                "", 413, "head_too_large", "The URL or the headers are too long. A line may have 16 KB.", []
            )
        else:
            reply = problem("", 400, "invalid_http", "The request is not valid HTTP/1.1.", [])
        # A reply that has begun cannot be followed by another.
        if self.cycle is None or not self.cycle.response_started or not self.cycle.more_body:
            self.conn.send_response(reply.status_code, [*reply.raw_headers, (b"connection", b"close")])
            self.conn.send_data(bytes(reply.body))
            self.conn.end_message()
            self.transport.write(self.conn.data_to_send())
        self.transport.close()
