import { Socket } from "node:net";
import type { Duplex } from "node:stream";
import type { Channel } from "@downcity/workspace/supervisor";

const HEADER_BYTES = 8;
const STDERR = 2;

/** Frees a chunk that has its memory to itself. The collector would let tens of megabytes of them pile up first. */
function release({ buffer, length }: Buffer): void {
  if (buffer instanceof ArrayBuffer && buffer.byteLength === length) buffer.transfer(0);
}

/**
 * A hijacked connection to the engine. Output comes in frames: a byte for the stream, three of padding, and a 32-bit
 * length. dockerode's own reader copies every byte again, which doubles the garbage that heavy output leaves.
 */
export function docker_channel(socket: Duplex): Channel {
  socket.on("error", () => socket.destroy());
  return {
    input: socket,
    read(on_data, on_end) {
      const header = Buffer.alloc(HEADER_BYTES);
      let header_length = 0;
      let remaining = 0;
      socket.on("data", (chunk: Buffer) => {
        for (let at = 0; at < chunk.length; ) {
          if (remaining > 0) {
            const bytes = chunk.subarray(at, at + remaining);
            at += bytes.length;
            remaining -= bytes.length;
            on_data(header[0] === STDERR ? "stderr" : "stdout", bytes);
            continue;
          }
          const copied = chunk.copy(header, header_length, at);
          at += copied;
          header_length = (header_length + copied) % HEADER_BYTES;
          if (header_length === 0) remaining = header.readUInt32BE(4);
        }
        if (socket instanceof Socket) release(chunk);
      });
      socket.on("end", on_end).on("close", on_end);
      if (socket.destroyed) queueMicrotask(on_end);
    },
    destroy: () => socket.destroy(),
  };
}
