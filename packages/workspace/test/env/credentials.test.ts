import { expect, test } from "vitest";
import { project } from "../project.ts";

const RANDOM = "4eC39HqLyjWDarjtT1zdp7dc";
const masked = (env, options) =>
  project({ ".env": env }, options)
    .workspace.get_secrets()
    .filter((secret) => !Object.values(process.env).includes(secret));

test.each([
  [`STRIPE_SECRET_KEY=sk_test_${RANDOM}`, `sk_test_${RANDOM}`],
  [`GITHUB_TOKEN=ghp_${RANDOM}`, `ghp_${RANDOM}`],
  [`# GITHUB_TOKEN=ghp_${RANDOM}`, `ghp_${RANDOM}`],
  [`GH=ghp_${RANDOM}`, `ghp_${RANDOM}`],
  ["AWS_SECRET_ACCESS_KEY=/JalrXUtnFEMI/K7MDENG+bPxRfiCY", "/JalrXUtnFEMI/K7MDENG+bPxRfiCY"],
  [`SECRET_KEY_BASE=${RANDOM}`, RANDOM],
  ["PGPASSWORD=Tr0ub4dor&3", "Tr0ub4dor&3"],
  ["DB_PASSWORD=hunter22", "hunter22"],
  ['SMTP_PASS="abcd efgh ijkl mnop"', "abcd efgh ijkl mnop"],
  ["DB_PASSWORD=密码是很长的一句话2024", "密码是很长的一句话2024"],
  ["DATABASE_URL=postgres://shop:p%40ss-W0rd9@db.internal:5432/shop", "p%40ss-W0rd9"],
  ["DB=Server=db;User Id=shop;Password=Tr0ub4dor3;", "Tr0ub4dor3"],
  [`SLACK_WEBHOOK_URL=https://hooks.example.com/services/T01/B02/${RANDOM}`, RANDOM],
  [`TRACKER_AUTHORIZATION="Bearer ${RANDOM}"`, RANDOM],
  [`PRIVATE_KEY="-----BEGIN PRIVATE KEY-----\n${RANDOM}\n-----END PRIVATE KEY-----"`, RANDOM],
])("%s holds a credential, which commands get", (line, secret) => {
  expect(masked(line)).toEqual([secret]);
  if (!line.startsWith("#")) expect(Object.values(project({ ".env": line }).workspace.get_env())[0]).toContain(secret);
});

test.each([
  "NODE_ENV=production",
  "OPENAI_API_KEY=placeholder",
  "OPENAI_API_KEY=your-api-key-here",
  "ANTHROPIC_API_KEY=not-needed",
  "POSTGRES_PASSWORD=postgres",
  "JWT_SECRET=changeme123",
  "SESSION_SECRET=development",
  "SORT_KEY=created_at",
  "MAX_TOKENS=100000",
  "AUTH_URL=https://login.example.com/oauth2/authorize",
  "TLS_KEY=/etc/ssl/private/server2027.pem",
  "DATABASE_URL=postgres://postgres:postgres@localhost:5432/shop_development",
  "DATABASE_URL=postgres://shop:$DB_PASSWORD@localhost/shop",
  `NEXT_PUBLIC_STRIPE_KEY=pk_live_${RANDOM}`,
  "GIT_SHA=9a452c0e57ad816b82bd75edcf1339a",
  "GIT_AUTHOR_EMAIL=someone1984@example.com",
])("%s holds none", (line) => {
  expect(masked(line)).toEqual([]);
});

test("a given secret is masked unless it is a plain word, and so is a credential given to commands", () => {
  const secrets = {
    NODE_ENV: "production",
    OPENAI_API_KEY: "placeholder",
    TOKEN: "swordfish",
    customer: "acme-holdings",
  };
  expect(masked("", { secrets, env: { NPM_TOKEN: RANDOM } })).toEqual(["swordfish", "acme-holdings", RANDOM]);
});
