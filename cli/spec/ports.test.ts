import { expect, it } from "vitest";
import { portMatcher, readPorts } from "./ports.ts";

it.each([
  ["80", [{ target: 80 }]],
  ["8080:80", [{ published: 8080, target: 80 }]],
  ["0:80", [{ target: 80 }]],
  ["53:53/UDP", [{ published: 53, target: 53, protocol: "udp" }]],
  ["127.0.0.1:8080:80", [{ hostIp: "127.0.0.1", published: 8080, target: 80 }]],
  ["127.0.0.1::80", [{ hostIp: "127.0.0.1", target: 80 }]],
  ["[::1]:8080:80", [{ hostIp: "::1", published: 8080, target: 80 }]],
  ["80-81", [{ target: 80 }, { target: 81 }]],
  [
    "8000-8001:80-81",
    [
      { published: 8000, target: 80 },
      { published: 8001, target: 81 },
    ],
  ],
  ["published=8080,target=80,protocol=udp,mode=host", [{ published: 8080, target: 80, protocol: "udp" }]],
  ["target=80,host_ip=10.0.0.1,name=http", [{ target: 80, hostIp: "10.0.0.1", name: "http" }]],
  ["name=http", [{ name: "http" }]],
])("reads %s", (text, ports) => {
  expect(readPorts(text)).toEqual(ports.map((port) => ({ protocol: "tcp", ...port })));
});

it.each([
  ["", "a port, such as"],
  ["http", "a port, such as"],
  ["80:", "a port, such as"],
  ["0", "from 1 to 65535"],
  ["70000:80", "from 1 to 65535"],
  ["81-80", "the lower first"],
  ["1-65535", "at most 256"],
  ["8000-8002:80-81", "the same length"],
  ["80/sctp", "one of tcp, udp"],
  ["target=80,mode=ingress", "no routing mesh"],
  ["target=80,colour=red", "not colour"],
  ["protocol=tcp", "a target, a published port or a name"],
])("refuses %j", (text, message) => {
  expect(() => readPorts(text)).toThrow(message);
});

it.each([
  ["53", [0, 1]],
  ["53/udp", [2]],
  ["1053:53", [1]],
  ["published=1053", [1]],
  ["name=dns", [2]],
  ["54", []],
])("picks the ports to remove by %s", (text, indexes) => {
  const ports = ["53:53", "1053:53", "name=dns,target=53,protocol=udp"].flatMap(readPorts);
  expect(ports.filter(portMatcher(text))).toEqual(indexes.map((index) => ports[index]));
});
