// Prints each watch's value as it changes.
//
// usage: node subscribe.js SOCKET [WATCH...]

import { fileURLToPath } from "node:url";

import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const [socket, ...watches] = process.argv.slice(2);
if (!socket) {
  console.error("usage: node subscribe.js SOCKET [WATCH...]");
  process.exit(2);
}

const proto = fileURLToPath(new URL("../../proto/glanced/v1/glanced.proto", import.meta.url));
const definitions = loadSync(proto, { longs: Number, enums: String, oneofs: true });
const service = /** @type {grpc.ServiceDefinition} */ (definitions["glanced.v1.Glanced"]);
const Glanced = grpc.makeClientConstructor(service, "Glanced");
const daemon = new Glanced(`unix:${socket}`, grpc.credentials.createInsecure());

try {
  for await (const { reading, capture } of daemon.Subscribe({ watches, noTokens: true })) {
    if (reading && !reading.stale) {
      const value = reading.value?.[reading.value.kind] ?? null;
      console.log(`${reading.watch} = ${JSON.stringify(value)}`);
    } else if (capture && capture.capture.state !== "STATE_LIVE") {
      console.log(`${capture.watch} is stale: ${capture.capture.state}`);
    }
  }
} catch (error) {
  console.error(/** @type {grpc.ServiceError} */ (error).details);
  process.exit(1);
}
