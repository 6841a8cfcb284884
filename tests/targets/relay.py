"""relay.py PORT SERVER-PORT FAULT: passes HTTP on to a server, with a fault in each insert of runs.

lose: the first answer is lost.  cut: half of the body goes through, then "cut" is printed.
mute: nothing is ever answered.  junk: every answer is a 200 of other bytes.
empty: every answer is an empty 200.  swallow: only the inserts of runs get that.
proxy: no fault; "proxy" is printed for each request, which may name a whole URL.
"""

import http.client
import http.server
import socket
import sys
import threading

port, server_port, fault = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
lost = threading.Event()


class Relay(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        inserts_runs = "INTO%20runs" in self.path
        if fault == "cut" and inserts_runs:
            with socket.create_connection(("127.0.0.1", server_port)) as server:
                head = f"POST {self.path} HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n"
                server.sendall(head.encode() + body[: len(body) // 2])
                server.shutdown(socket.SHUT_WR)
                server.recv(1)
        if fault == "mute" or (fault == "cut" and inserts_runs):
            print(fault, flush=True)
            threading.Event().wait()
        if fault == "empty" or (fault == "swallow" and inserts_runs):
            self.answer(200, b"")
            return
        if fault == "proxy":
            print(fault, flush=True)
        server = http.client.HTTPConnection("127.0.0.1", server_port)
        server.request("POST", self.path[self.path.index("/?") :], body)
        reply = server.getresponse()
        answer = b"<html>Please log in</html>" if fault == "junk" else reply.read()
        if fault == "lose" and inserts_runs and not lost.is_set():
            lost.set()
            print("lost", flush=True)
            return
        self.answer(reply.status, answer)

    def answer(self, status, answer):
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


relay = http.server.ThreadingHTTPServer(("127.0.0.1", port), Relay)
print("ready", flush=True)
relay.serve_forever()
