export const REGISTRY = "http://registry.test";

const NODE = {
  ".npmrc": `registry=${REGISTRY}/npm/\nupdate-notifier=false\naudit=false\n`,
  "package.json": JSON.stringify({ name: "app", scripts: { test: "node --test" }, dependencies: { answer: "1" } }),
  "app.test.js": 'require("node:assert").equal(require("answer"), 42);',
};
const PYTHON_TEST = `import unittest, answer
class Test(unittest.TestCase):
    def test(self): self.assertEqual(answer.VALUE, 42)
`;
const plugin = (name, version) =>
  `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;

/** In `steps`, the agent runs `agent` in the sandbox and it must print `prints`. The user runs `user` outside. */
export const PROJECTS = {
  npm: { needs: ["npm"], asks: true, files: NODE, steps: [{ agent: "npm install && npm test", prints: /pass 1/ }] },
  "pnpm, the agent first": {
    needs: ["pnpm"],
    asks: true,
    files: { ...NODE, "pnpm-workspace.yaml": "updateNotifier: false\n" },
    steps: [
      { agent: "pnpm install && pnpm test", prints: /pass 1/ },
      { user: "pnpm add second" },
      { agent: `pnpm add third && node -p 'require("second") + require("third")'`, prints: /84/ },
    ],
  },
  "pnpm, the user first": {
    needs: ["pnpm"],
    asks: true,
    files: { ...NODE, "pnpm-workspace.yaml": "updateNotifier: false\n" },
    steps: [
      { user: "pnpm install" },
      { agent: "pnpm add second && pnpm test", prints: /pass 1/ },
      { user: "pnpm add third" },
    ],
  },
  "venv and pip": {
    needs: [],
    asks: true,
    files: { "test_app.py": PYTHON_TEST },
    steps: [
      {
        agent: `python3 -m venv .venv && . .venv/bin/activate &&
          pip install --disable-pip-version-check -i ${REGISTRY}/pypi --trusted-host registry.test answer && python -m unittest`,
        prints: /Ran 1 test[\s\S]+OK/,
      },
    ],
  },
  uv: {
    needs: ["uv"],
    asks: true,
    files: {
      "pyproject.toml": `[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = ["answer"]
[[tool.uv.index]]\nurl = "${REGISTRY}/pypi"\ndefault = true\n`,
      "test_app.py": PYTHON_TEST,
    },
    steps: [{ agent: "uv run python -m unittest", prints: /Ran 1 test[\s\S]+OK/ }],
  },
  "cargo, under rustup where the machine has it": {
    needs: ["cargo"],
    asks: true,
    files: {
      ".cargo/config.toml": `[registries.own]\nindex = "sparse+${REGISTRY}/crates/"\n`,
      "Cargo.toml": `[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"
[dependencies]\nanswer = { version = "1", registry = "own" }\n`,
      "src/lib.rs": "#[test]\nfn it() { assert_eq!(answer::VALUE, 42); }\n",
    },
    steps: [{ agent: "cargo --version && cargo test", prints: /1 passed/ }],
  },
  Go: {
    needs: ["go"],
    asks: true,
    files: {
      "go.mod": "module example.com/app\ngo 1.19\nrequire example.com/answer v1.0.0\n",
      "app_test.go": `package app\nimport ("testing"; "example.com/answer")
func TestIt(t *testing.T) { if answer.Value != 42 { t.Fail() } }\n`,
    },
    steps: [{ agent: `GOPROXY=${REGISTRY}/go GOSUMDB=off go test -mod=mod`, prints: /^ok\s+example.com\/app/m }],
  },
  // Maven copies Debian's libraries to ~/.m2, which Java finds without HOME.
  Maven: {
    needs: ["mvn"],
    files: {
      "settings.xml": `<settings><mirrors><mirror><id>debian</id><mirrorOf>*</mirrorOf>
        <url>file:///usr/share/maven-repo</url></mirror></mirrors></settings>`,
      "pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>app</artifactId><version>1</version>
        <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
        <build><plugins>${plugin("resources", "2.6")}${plugin("compiler", "3.1")}${plugin("surefire", "2.12.4")}</plugins></build></project>`,
      "src/test/java/AppTest.java":
        "public class AppTest { @org.junit.Test public void it() { org.junit.Assert.assertEquals(42, 6 * 7); } }",
    },
    steps: [
      {
        agent: 'mvn -B -c -s settings.xml test >log; tail -n 20 log; ls "$HOME/.m2"',
        prints: /Tests run: 1, Failures: 0[\s\S]+BUILD SUCCESS[\s\S]+repository/,
      },
    ],
  },
  "make and gcc": {
    needs: ["make", "gcc"],
    files: {
      Makefile: "test: app\n\t./app > /var/tmp/out && cat /var/tmp/out\n",
      "app.c": '#include <stdio.h>\nint main(void) { printf("%d\\n", 6 * 7); }\n',
    },
    steps: [{ agent: "make CC=gcc", prints: /^42$/m }],
  },
  "Git LFS and a submodule": {
    needs: ["git", "git-lfs"],
    files: { ".gitattributes": "*.bin filter=lfs -text\n" },
    steps: [
      {
        user: `git config --global user.name A; git config --global user.email a@example.com; git lfs install --skip-repo
          git init -q ../library; git -C ../library commit -q --allow-empty -m one; git init -q; git lfs install
          git -c protocol.file.allow=always submodule -q add ../library; git add .; git commit -qm one`,
      },
      {
        agent: `git submodule update --init --recursive && echo large > a.bin && echo small > library/b &&
          git -C library add b && git -C library commit -qm two && git add -A && git commit -qm two && git show --stat`,
        prints: /a\.bin[\s\S]+library/,
      },
      { user: `git show HEAD:a.bin | grep -q '^oid sha256'; git lfs fsck; test -z "$(git status --short)"` },
    ],
  },
};
