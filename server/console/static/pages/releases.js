import { Problem, can, download, get, path, send } from "../lib/api.js";
import { changes, grants, review } from "../lib/changes.js";
import { fill, h } from "../lib/dom.js";
import { count, size, when } from "../lib/format.js";
import { ask, badge, button, checkbox, empty, field, fold, input, list, page, section, toast } from "../lib/ui.js";
import { showReport } from "./report.js";

/** @param {string} version */
const following = (version) => version.replace(/^(\d+)\.(\d+)(\.\d+)?$/, (_, major, minor, patch) => `${major}.${Number(minor) + 1}${patch ? ".0" : ""}`);

/** @param {View} view @param {API.Release | undefined} last @param {API.Agent | null} agent */
async function cut(view, last, agent) {
  const highest = [last && following(last.version), agent?.version].filter(Boolean).map(String)
    .sort((a, b) => b.localeCompare(a, "en", { numeric: true }));
  const version = input({ name: "version", required: true, value: highest[0] ?? "1.0", inputMode: "decimal" });
  const message = input({ name: "message", placeholder: "Optional", spellcheck: true });
  const replay = checkbox("Replay the 10 latest conversations", "They are sent to the model again. No tool runs.");
  const skip = checkbox("Skip the scenarios", "The release and the audit log record that.");
  const report = h("div", "stack");
  /** @type {API.Diff | null} */
  const since = last && agent ? await get("/admin/diff", { query: { from: last.revision, to: agent.revision } }) : null;
  ask("Cut a release", [
    h("div", "pair", field("Version", version), field("Message", message)),
    since && grants(since.permissions),
    since && h("div", "rows", fold(`${count(since.changes.length, "file")} changed since ${last?.version}`,
      () => changes({ ...since, permissions: [] }))),
    can("read") && replay.row, skip.row, report,
  ], "Check and release", async () => {
    fill(report);
    const body = { version: version.value.trim(), message: message.value, replay: replay.box.checked,
      skip_checks: skip.box.checked };
    const release = await send("POST", "/admin/releases", { body, ifMatch: agent?.revision }).catch((error) => {
      if (!(error instanceof Problem && error.report)) throw error;
      fill(report, showReport(error.report));
      throw new Error("Nothing was released, since a scenario failed. Mend the agent or the scenario, and try again.");
    });
    toast(`Released ${release.version}`);
    await view.reload();
  });
}

/** @param {View} view @param {API.Release} release @param {boolean} live */
function row(view, release, live) {
  const { version, report, changelog } = release;
  const restore = () =>
    review(`Make ${version} live here?`, "Make it live", "POST", path`/admin/releases/${version}/restore`, view.reload);
  const summary = [
    h("strong", "version", version),
    h("div", "grow", h("p", "clip", release.message || changelog.at(-1) || "No message"),
      h("small", "", `${release.uploaded ? "Uploaded by " : ""}${release.author} · `, when(release.created_at))),
    h("span", "chips", live && badge("live"), release.skip_checks ? badge("unchecked") : report && badge("passed")),
  ];
  return fold(summary, () => [
    changelog.length > 0 && [h("h3", "", "Changes"), h("ul", "", changelog.map((line) => h("li", "", line)))],
    grants(release.permissions) || h("p", "muted", "It can do nothing new."),
    report && showReport(report),
    h("div", "actions",
      h("small", "grow clip", `${size(release.size)} · SHA-256 ${release.checksum}`),
      button("Download", () => download(path`/admin/releases/${version}/archive`, `release-${version}.tar.gz`)),
      can("deploy") && !live && button("Make it live…", restore)),
  ]);
}

/** @param {View} view */
export default async function releases(view) {
  /** @type {[API.Agent | null, Page<API.Release>]} */
  const [agent, { items: [last] }] =
    await Promise.all([can("read") ? get("/admin/agent") : null, get("/admin/releases", { query: { limit: 1 } })]);
  const checked = h("div", "optional");
  const check = async () => fill(checked,
    section("Checks of the agent as it is now", null, showReport(await send("POST", "/admin/checks", { signal: view.signal }))));
  const none = empty("tag", "No releases yet",
    "A release is the agent as it is now, checked against its scenarios and sealed, ready to deploy.");
  const rows = await list("/admin/releases", { query: { limit: 30 } },
    (/** @type {API.Release} */ release) => row(view, release, release.revision === agent?.revision), none);
  const moved = last && agent && last.revision !== agent.revision;
  const about = moved ? `The agent has changed since ${last.version}.` : "Versions of the agent that never change.";
  const begin = async () => cut(view, last, agent && (await get("/admin/agent")));
  const actions = [can("admin") && button("Run the checks", check), can("deploy") && button("Cut a release", begin, "primary")];
  const element = page("Releases", about, actions, checked, rows);
  element.querySelector("details")?.setAttribute("open", "");
  return element;
}
