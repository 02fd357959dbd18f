// Puts TLS in front of a loopback port, and a tunnelling proxy in front of that.
// Prints both ports, then each tunnel's target; ends when its standard input does.
const fs = require("fs");
const http = require("http");
const net = require("net");
const tls = require("tls");

function join(socket, port) {
  const upstream = net.connect(port, "127.0.0.1");
  for (const end of [socket, upstream]) end.on("error", () => {});
  socket.pipe(upstream).pipe(socket);
}

const identity = { key: fs.readFileSync("server.key"), cert: fs.readFileSync("server.pem") };
const front = tls.createServer(identity, (socket) => join(socket, Number(process.argv[2])));
const proxy = http.createServer().on("connect", (request, socket) => {
  console.log(request.url, request.headers["user-agent"]);
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  join(socket, front.address().port);
});
front.listen(0, "127.0.0.1", () =>
  proxy.listen(0, "127.0.0.1", () => console.log(front.address().port, proxy.address().port)),
);
process.stdin.on("end", () => process.exit()).resume();
