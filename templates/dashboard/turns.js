// One turn: its prompt, what it changed, its steps and its diff.

const LINE_TONES = { "+": ".added", "-": ".deleted", "@": ".info" };

const filesOf = ({ work }) => (work ? work.changes.length + work.more_changes : 0);
const isChanging = (turn) => turn.moments.some(hasChanges);
const titleOf = (turn) => turn.prompt || (turn.moments.some(isCall) ? "(no prompt recorded)" : "Outside any turn");
/** What finds the whole turn, and not just one of its rows. */
const headingOf = (turn) => [turn.prompt, turn.id, turn.session, turn.work?.undo];
const diffTexts = ({ diff }) => diff?.files.map(({ path, text }) => [path, text]) ?? [];

/** A `details` element whose content is made when it first opens. */
function folded(selector, summary, isOpen, content) {
  const details = html(`details.${selector}`, html("summary", summary));
  const draw = () => details.open && details.children.length === 1 && fill(details, {}, [content()]);
  details.open = isOpen;
  details.ontoggle = draw;
  draw();
  return details;
}

/** How many of `moments` were asked about, blocked or failed, as `[tone, words]`. */
function troublesOf(moments) {
  const count = (test) => moments.filter(test).length;
  const asked = (fate) => count((moment) => wasAsked(moment) && moment.fate === fate);
  return [
    ["warn", asked("ran"), "asked, then ran"],
    ["warn", asked("not_run"), "asked, did not run"],
    ["warn", asked("unknown"), "asked"],
    ["warn", count(({ fate }) => fate === "blocked"), "blocked"],
    ["bad", count(hasFailed), "failed"],
  ].filter(([, count]) => count > 0).map(([tone, count, words]) => [tone, `${whole(count)} ${words}`]);
}

function diffView({ id, diff }, search) {
  const lines = (text) => text.replace(/\n$/, "").split("\n").map((line) => html(`span${LINE_TONES[line[0]] ?? ""}`, `${line}\n`));
  const cut = () => html("p.muted", message(`The rest is left out; run \`alfred-hooks diff ${id}\`.`));
  const file = ({ path, text, is_cut }) =>
    folded("patch", html("code", path), search.words.length ? search.finds([path, text]) : diff.files.length <= ROWS_SHOWN, () => [html("pre", lines(text)), is_cut && cut()]);
  return html("div.diff", diff.files.map(file), diff.notes.map((note) => html("p.muted", "Note: ", message(note))));
}

function turnView(turn, moments, isOpen, search) {
  const calls = turn.moments.filter(isCall).length;
  const recalled = turn.moments.reduce((sum, moment) => sum + moment.memories_recalled, 0);
  const facts = [
    html("span", dayAndTime(turn.moments[0].time)),
    calls > 0 && html("span", counted(calls, "call")),
    filesOf(turn) > 0 ? html("span", counted(filesOf(turn), "file")) : turn.work && !isChanging(turn) && html("span", "changed no file"),
    lineCounts(turn),
    stateBadge(turn.work),
    troublesOf(turn.moments).map((trouble) => badge(...trouble)),
    recalled > 0 && badge("memory", `${counted(recalled, "memory", "memories")} recalled`),
  ];
  // The prompt heads the turn, and has a row only for what went wrong with it.
  const rows = moments.filter((moment) => !isPrompt(moment) || moment.text !== turn.prompt || hasTrouble(moment));
  const hidden = turn.moments.length - moments.length;
  return folded("turn", [html("b.said", titleOf(turn)), html("span.facts.muted", facts)], isOpen, () => [
    isChanging(turn) && html("div.total", html("span.muted", "The whole turn"), workView(turn.work, "turn", search)),
    html("ol", rows.map((moment) => momentView(moment, search))),
    rows.length === 0 && hidden === 0 && html("p.muted", "The agent used no tool."),
    turn.diff && diffView(turn, search),
  ]);
}
