// The list of conversations, and the timeline of the chosen one.

const VERDICT_TONES = { safe: "plain", undoable: "info", irreversible: "warn" };
const VERDICT_MEANINGS = {
  safe: "the guard sees no risk, as in a read or an edit",
  undoable: "deletes or overwrites what the checkpoint holds",
  irreversible: "no checkpoint can take it back",
};
const OBJECTIONS = { asked: ["warn", "asked"], blocked: ["warn", "blocked"], failed: ["bad", "failed"], timed_out: ["bad", "timed out"] };
const CHANGE_MARKS = { added: "A", modified: "M", deleted: "D" };
const ROWS_SHOWN = 3;
const STARTS = { resume: "Conversation resumed", compact: "Conversation compacted", clear: "Conversation cleared" };

const isPrompt = (moment) => moment.event === "UserPromptSubmit" && moment.text != null;
const isCall = (moment) => ["PreToolUse", "PreSkillShellCommand"].includes(moment.event);
const hasTrouble = (moment) => moment.objections.length > 0 || moment.faults.length > 0 || moment.tool_error != null;
const hasChanges = (moment) => moment.checkpoint?.changes.length > 0 || moment.checkpoint?.git.length > 0;

function copyable(command) {
  const code = html("code", command);
  const button = html("button", "Copy");
  button.onclick = async () => {
    // Where the browser refuses the clipboard, the selection is there to copy by hand.
    getSelection().selectAllChildren(code);
    const copied = await navigator.clipboard?.writeText(command).then(() => true, () => false);
    button.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  return fill(html("div.restore"), { title: "Brings back the state before this step" }, [code, button]);
}

function checkpointView({ restore, changes, more_changes, git }) {
  const row = (tone, mark, text) => html(`li.${tone}`, fill(html("b"), { title: tone }, [mark]), text);
  const rows = [...git.map((change) => row("info", "git", change)), ...changes.map(([kind, path]) => row(kind, CHANGE_MARKS[kind], path))];
  const folded = rows.splice(rows.length > ROWS_SHOWN + 1 ? ROWS_SHOWN : rows.length);
  const unlisted = more_changes > 0 && html("li", `and ${whole(more_changes)} more`);
  const rest = folded.length > 0 && html("details", html("summary", `${whole(folded.length + more_changes)} more`), html("ul", folded, unlisted));
  return html("div.saved", html("div.changes", html("ul", rows), rest), copyable(restore));
}

function headline(moment) {
  if (isPrompt(moment)) {
    const recalled = moment.memories_recalled;
    return [html("p.said", moment.text), recalled > 0 && badge("memory", `${counted(recalled, "memory", "memories")} recalled`)];
  }
  if (moment.event === "SessionStart") return html("span.muted", STARTS[moment.text] ?? "Conversation started");
  const verdict = moment.verdict && fill(badge(VERDICT_TONES[moment.verdict] ?? "plain", moment.verdict), { title: moment.rule ?? "" }, []);
  const name = isCall(moment) || moment.tool_error != null ? moment.tool : `${moment.event} ${moment.tool}`;
  return [html("b.tool", name), html("code.subject", moment.text), moment.checkpoint?.is_undone && badge("good", "undone"), verdict];
}

function momentView(moment, index, moments) {
  const isNewDay = index > 0 && day(moments[index - 1].time) !== day(moment.time);
  const kind = isPrompt(moment) ? "prompt" : hasTrouble(moment) ? "trouble" : hasChanges(moment) ? "change" : "quiet";
  const remark = (tone, label, text) => html(`p.remark.${tone}`, html("b", `${label}:`), " ", message(text));
  return html(
    `li.moment.${kind}`,
    html("time", isNewDay && `${day(moment.time)}\n`, clock(moment.time)),
    html(
      "div.body",
      html("div.headline", headline(moment)),
      moment.objections.map(({ step, status, detail }) => remark(OBJECTIONS[status][0], `${step} ${OBJECTIONS[status][1]}`, detail)),
      moment.faults.map((cause) => remark("bad", "Fault", cause)),
      moment.tool_error != null && remark("plain", "The call failed", moment.tool_error),
      moment.checkpoint && checkpointView(moment.checkpoint),
    ),
  );
}

function conversationButton({ id, moments }) {
  const stops = moments.filter((moment) => moment.objections.some(({ status }) => OBJECTIONS[status][0] === "warn"));
  return html(
    "button",
    html("b", moments.find(isPrompt)?.text ?? `Conversation ${id.slice(0, 8)}`),
    html("span.muted", `${dayAndTime(moments[0].time)} · ${counted(moments.filter(isCall).length, "call")}`, stops.length > 0 && ` · ${stops.length} stopped`),
  );
}

function legendView() {
  const meanings = Object.entries(VERDICT_MEANINGS).map(([verdict, meaning]) => html("span", badge(VERDICT_TONES[verdict], verdict), ` ${meaning}`));
  return html("div.verdicts.muted", html("span", "Verdicts:"), meanings);
}

function timelineView({ conversations, is_cut }) {
  if (!conversations.length) return html("div.card", empty("No conversation has been recorded in this period."));
  const search = fill(html("input"), { type: "search", placeholder: "Find a prompt, command or file", "aria-label": "Find" }, []);
  const onlyNotable = fill(html("input"), { type: "checkbox" }, []);
  const [list, session] = [html("ol.moments"), html("code.muted")];
  const buttons = conversations.map(conversationButton);
  let chosen = 0;

  function isShown(moment) {
    const texts = [moment.text, moment.tool, moment.verdict, moment.checkpoint?.restore, ...(moment.checkpoint?.changes ?? []).map(([, path]) => path)];
    const isFound = texts.join("\n").toLowerCase().includes(search.value.toLowerCase());
    return isFound && (!onlyNotable.checked || isPrompt(moment) || hasTrouble(moment) || hasChanges(moment));
  }

  function show() {
    const found = conversations.map(({ moments }) => moments.filter(isShown));
    if (!found[chosen].length) chosen = Math.max(0, found.findIndex((moments) => moments.length));
    buttons.forEach((button, index) => {
      button.hidden = !found[index].length;
      button.setAttribute("aria-pressed", index === chosen);
    });
    session.textContent = conversations[chosen].id;
    list.replaceChildren(...(found[chosen].length ? found[chosen].map(momentView) : [html("li.empty", "Nothing matches.")]));
    list.scrollTop = 0;
  }

  buttons.forEach((button, index) => (button.onclick = () => show((chosen = index))));
  search.oninput = onlyNotable.onchange = show;
  show();
  return html(
    "div.card.timeline",
    html("div.picker", buttons, is_cut && empty("Older events are left out. The log command has them.")),
    html("div.pane", html("div.toolbar", search, html("label", onlyNotable, "Only changes and problems"), session), list, legendView()),
  );
}
