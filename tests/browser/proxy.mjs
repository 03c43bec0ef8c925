// A slow link: a TCP proxy on loopback that holds back all bytes, and the end, in both directions.
import { once } from "node:events";
import { connect, createServer } from "node:net";

/** Returns the page's address through the proxy. A request and its answer take `roundTripMs`. */
export async function slowLink(url, roundTripMs) {
  const address = new URL(url);
  const port = Number(address.port);
  const later = (act) => setTimeout(act, roundTripMs / 2);
  const relay = (from, to) => {
    from.on("data", (bytes) => later(() => to.write(bytes)));
    from.on("close", () => later(() => to.end()));
    from.on("error", () => {});
    from.unref();
  };
  const proxy = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    relay(near, far);
    relay(far, near);
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
  address.port = proxy.address().port;
  return address.href;
}
