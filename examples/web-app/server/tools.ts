import { define_action } from "@downcity/plugin-api";
import { z } from "zod";

export function shop_tools() {
  // Stands in for your database. It starts afresh with the server.
  const orders = [
    { id: 1001, user: "alice", item: "Teapot", status: "delivered" },
    { id: 1002, user: "alice", item: "Oolong tea", status: "on its way" },
    { id: 2001, user: "bob", item: "Coffee grinder", status: "delivered" },
  ];

  const list_orders = define_action({
    description: "Lists the customer's orders.",
    read_only: true,
    execute: (_, { metadata }) => orders.filter((order) => order.user === metadata.user),
  });

  const refund_order = define_action({
    description: "Refunds one of the customer's orders.",
    input: z.object({ id: z.number() }),
    approval: true,
    execute({ id }, { metadata }) {
      const order = orders.find((order) => order.id === id && order.user === metadata.user);
      if (!order) throw new Error(`You have no order ${id}.`);
      order.status = "refunded";
      return order;
    },
  });

  // With no `execute`, the browser answers.
  const get_time_zone = { description: "Gives the customer's time zone." };

  return { list_orders, refund_order, get_time_zone };
}
