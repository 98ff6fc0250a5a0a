// Indexes a document through the proxy, searches, and prints the difficulty:
//   npm install && node search.js URL INDEX
import { Client } from "@opensearch-project/opensearch";

const [url, index] = process.argv.slice(2);
const client = new Client({ node: url });

const text = "How to find your tracking number";
await client.index({ index, id: "1", body: { text }, refresh: true });

const { body } = await client.search(
  { index, body: { query: { match: { text: "tracking number" } } } },
  { headers: { "X-Qpp-Query-Id": "q-17" } },
);
console.log(String(body.qpp.difficulty));
await client.close();
