// One row of a turn: a call, a remark of the user's, or a hook's failure.

const VERDICT_TONES = { safe: "plain", undoable: "info", irreversible: "warn" };
const OBJECTIONS = { asked: ["warn", "asked"], blocked: ["warn", "blocked"], failed: ["bad", "failed"], timed_out: ["bad", "timed out"] };
const CHANGE_MARKS = { added: "A", modified: "M", deleted: "D" };
const STATES = { undone: "undone", "partly-undone": "partly undone" };
const STARTS = { resume: "Conversation resumed", compact: "Conversation compacted", clear: "Conversation cleared" };
const ROWS_SHOWN = 3;

const isPrompt = (moment) => moment.event === "UserPromptSubmit" && moment.text != null;
const isCall = (moment) => moment.fate != null;
const wasAsked = (moment) => isCall(moment) && moment.fate !== "blocked" && moment.objections.some(({ status }) => status === "asked");
const hasFailed = (moment) => moment.tool_error != null || moment.faults.length > 0 || moment.objections.some(({ status }) => OBJECTIONS[status][0] === "bad");
const hasTrouble = (moment) => moment.objections.length > 0 || hasFailed(moment);
const hasChanges = ({ work }) => work != null && work.changes.length + work.git.length + work.doubtful.length + work.lasting.length > 0;

/** What became of a call, as `[tone, words]`, if its changes do not say it all. */
function outcomeOf(moment) {
  const { fate, work, checkpoint, verdict } = moment;
  if (fate === "blocked") return ["warn", "blocked"];
  if (wasAsked(moment)) return ["warn", { ran: "asked, then ran", not_run: work ? "asked, has not ended" : "asked, did not run", unknown: "asked" }[fate]];
  if (work?.has_ended === false) return ["plain", "has not ended"];
  if (fate === "not_run") return ["plain", "did not run"];
  if (!isCall(moment) || hasChanges(moment)) return null;
  if (moment.unsaved) return ["plain", moment.unsaved];
  if (!work && checkpoint) return ["plain", "changes not on this page"];
  // Without a checkpoint, only the verdict on a call that met no trouble shows that it just read.
  return work || (verdict === "safe" && !moment.objections.length && !moment.faults.length) ? ["plain", "changed no file"] : null;
}

function copyable(command, title) {
  const code = html("code", command);
  const button = html("button", "Copy");
  button.onclick = async () => {
    // Where the browser refuses the clipboard, the selection is there to copy by hand.
    getSelection().selectAllChildren(code);
    const copied = await navigator.clipboard?.writeText(command).then(() => true, () => false);
    button.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  return fill(html("div.command"), { title }, [code, button]);
}

const lineCounts = ({ added, removed }) =>
  added + removed > 0 && html("span.lines", html("span.added", `+${whole(added)}`), " ", html("span.deleted", `−${whole(removed)}`));
const stateBadge = (work) => STATES[work?.state] && badge("good", STATES[work.state]);

/** The changes of a step or a turn, those that are searched for first, and the command that takes them back. */
function workView({ undo, changes, more_changes, doubtful, git }, noun, search) {
  const row = (tone, mark, text, after) => ({ text, view: html(`li.${tone}`, fill(html("b"), { title: tone }, [mark]), text, " ", after) });
  const all = [
    ...git.map((change) => row("info", "git", change)),
    ...changes.map((file) => row(file.status, CHANGE_MARKS[file.status], file.path, lineCounts(file))),
    ...doubtful.map((file) => row("plain", "?", file.path, "(perhaps somebody else's change)")),
  ];
  const rows = all.sort((first, second) => search.touches(second.text) - search.touches(first.text)).map(({ view }) => view);
  const folded = rows.splice(rows.length > ROWS_SHOWN + 1 ? ROWS_SHOWN : rows.length);
  const unlisted = more_changes > 0 && html("li", `and ${whole(more_changes)} more`);
  const rest = folded.length > 0 && html("details", html("summary", `${whole(folded.length + more_changes)} more`), html("ul", folded, unlisted));
  return html("div.work", html("div.changes", html("ul", rows), rest), undo && copyable(undo, `Takes back this ${noun} alone, and keeps later work`));
}

function headline(moment) {
  if (isPrompt(moment)) return [html("b.tool", "You"), html("p.subject", moment.text)];
  if (moment.event === "SessionStart") return html("span.muted", STARTS[moment.text] ?? "Conversation started");
  const name = isCall(moment) || moment.tool_error != null ? moment.tool : `${moment.event} ${moment.tool}`;
  const outcome = outcomeOf(moment);
  const verdict = moment.verdict && moment.verdict !== "safe" && badge(VERDICT_TONES[moment.verdict] ?? "plain", moment.verdict);
  return [html("b.tool", name), html("code.subject", moment.text), html("span.marks", stateBadge(moment.work), verdict, outcome && badge(...outcome))];
}

const remark = (tone, label, text) => html(`p.remark.${tone}`, html("b", `${label}:`), " ", message(text));

/** What a search looks through: all that the row shows. */
function textsOf(moment) {
  const { work } = moment;
  return [
    [moment.text, moment.tool, moment.verdict, moment.rule, moment.checkpoint, outcomeOf(moment)?.[1], moment.faults],
    !isCall(moment) && moment.event,
    moment.tool_error != null && `The call failed: ${moment.tool_error}`,
    moment.objections.map(({ chain, step, status, detail }) => `${chain}/${step} ${OBJECTIONS[status][1]}: ${detail}`),
    work && [work.undo, STATES[work.state], work.git, work.lasting, [...work.changes, ...work.doubtful].map(({ path }) => path)],
  ];
}

function momentView(moment, search) {
  const kind = hasTrouble(moment) ? "trouble" : hasChanges(moment) ? "change" : isPrompt(moment) ? "said" : "quiet";
  return html(
    `li.moment.${kind}${search.words.length && search.finds(textsOf(moment)) ? ".found" : ""}`,
    fill(html("time"), { title: dayAndTime(moment.time) }, [clock(moment.time)]),
    html(
      "div.body",
      html("div.headline", headline(moment)),
      moment.objections.map(({ chain, step, status, detail }) => remark(OBJECTIONS[status][0], `${chain}/${step} ${OBJECTIONS[status][1]}`, detail)),
      moment.rule && !moment.objections.some(({ detail }) => detail.includes(moment.rule)) && remark("plain", "Rule", moment.rule),
      moment.faults.map((cause) => remark("bad", "Fault", cause)),
      moment.tool_error != null && remark("plain", "The call failed", moment.tool_error),
      moment.work?.lasting.map((effect) => remark("warn", "No undo reverses", effect)),
      hasChanges(moment) && workView(moment.work, "step", search),
    ),
  );
}
