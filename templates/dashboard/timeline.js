// The list of conversations, the turns of the chosen one, and the search through all.

const VERDICT_MEANINGS = { undoable: "deletes or overwrites what the checkpoint holds", irreversible: "no checkpoint can take it back" };
/** A search opens this many of the turns that it finds. */
const TURNS_OPENED = 20;

/** Every word must be found, in any order and letter case. */
function searchFor(query) {
  const words = query.toLowerCase().replaceAll("`", "").split(/\s+/).filter((word) => word);
  const joined = (texts) => [texts].flat(Infinity).filter((text) => text).join("\n").toLowerCase().replaceAll("`", "");
  const having = (texts) => ((text) => words.filter((word) => text.includes(word)).length)(joined(texts));
  return { words, finds: (texts) => !words.length || having(texts) === words.length, touches: (texts) => having(texts) > 0 };
}

/** The rows of `turn` to show, or null if it is not found. A turn that is found by its prompt has all of them. */
function foundIn(turn, search, isWanted) {
  const moments = turn.moments.filter(isWanted);
  if (search.finds(headingOf(turn))) return moments.length ? moments : null;
  const found = moments.filter((moment) => search.finds(textsOf(moment)));
  if (found.length) return found;
  return search.finds([headingOf(turn), moments.map(textsOf)]) || diffTexts(turn).some(search.finds) ? moments : null;
}

function conversationsOf(turns) {
  const sessions = new Map(turns.map(({ session }) => [session, []]));
  turns.forEach((turn) => sessions.get(turn.session).push(turn));
  // What belongs to no conversation comes last.
  return [...sessions].sort(([first], [second]) => !first - !second).map(([id, turns]) => ({ id, turns }));
}

function conversationButton({ id, turns }) {
  const title = turns.findLast((turn) => turn.prompt)?.prompt ?? (id ? `Conversation ${id.slice(0, 8)}` : "Outside any conversation");
  const troubles = troublesOf(turns.flatMap((turn) => turn.moments)).map(([, words]) => words);
  const facts = [dayAndTime(turns.at(-1).moments[0].time), id && counted(turns.length, "turn"), ...troubles];
  return html("button", html("b", title), html("span.muted", facts.filter((fact) => fact).join(" · ")));
}

function timelineView({ turns, is_cut }) {
  const conversations = conversationsOf(turns);
  const box = fill(html("input"), { type: "search", placeholder: "Find a prompt, file, error, rule or id", "aria-label": "Find" }, []);
  const onlyNotable = fill(html("input"), { type: "checkbox" }, []);
  const [list, session] = [html("div.turns"), html("code.muted")];
  const buttons = conversations.map(conversationButton);
  const nothing = is_cut ? "Nothing matches among the latest turns. `alfred-hooks history` and `alfred-hooks log` have older ones." : "Nothing matches.";
  let chosen = 0;

  function show(event) {
    const search = searchFor(box.value);
    const isWanted = (moment) => !onlyNotable.checked || hasTrouble(moment) || hasChanges(moment);
    const found = conversations.map(({ turns }) => turns.map((turn) => [turn, foundIn(turn, search, isWanted)]).filter(([, moments]) => moments));
    // One who searches for a file mostly wants the step that changed it.
    const hasWork = ([, moments]) => search.words.length > 0 && moments.some(hasChanges);
    if (event?.target === box) chosen = found.some((turns) => turns.some(hasWork)) ? found.findIndex((turns) => turns.some(hasWork)) : chosen;
    if (!found[chosen].length) chosen = Math.max(0, found.findIndex((turns) => turns.length));
    buttons.forEach((button, index) => {
      button.hidden = !found[index].length;
      button.setAttribute("aria-pressed", index === chosen);
    });
    session.textContent = conversations[chosen].id;
    const shown = found[chosen].sort((first, second) => hasWork(second) - hasWork(first));
    const opened = search.words.length || onlyNotable.checked ? TURNS_OPENED : 1;
    const views = shown.map(([turn, moments], index) => turnView(turn, moments, index < opened, search));
    list.replaceChildren(...(views.length ? views : [empty(message(nothing))]));
    list.scrollTop = 0;
  }

  buttons.forEach((button, index) => (button.onclick = (event) => ((chosen = index), show(event))));
  box.oninput = onlyNotable.onchange = show;
  show();
  const meanings = Object.entries(VERDICT_MEANINGS).map(([verdict, meaning]) => html("span", badge(VERDICT_TONES[verdict], verdict), ` ${meaning}`));
  return html(
    "div.card.timeline",
    html("div.picker", buttons, is_cut && empty(message("Older turns are left out. `alfred-hooks history` has them."))),
    html("div.pane", html("div.toolbar", box, html("label", onlyNotable, "Only changes and problems"), session), list, html("div.verdicts.muted", meanings)),
  );
}
