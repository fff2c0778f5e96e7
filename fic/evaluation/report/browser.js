// The transcript browser. Stored text reaches the page only as text nodes, and is never read as markup.

const PAGE = 50;
const DARKEST = 8; // nats
const DIVERGENCES = 1; // the first of the marks
const PLAIN_VIEWS = ["sharded", "multi_turn"];
const OUTCOMES = {
  "higher on the right": (left, right) => left !== null && right !== null && right > left,
  "lower on the right": (left, right) => left !== null && right !== null && right < left,
  "the same": (left, right) => left !== null && left === right,
  "under 1 on the right": (_, right) => right !== null && right < 1,
};

const byId = (id) => document.getElementById(id);
const blocks = [...document.querySelectorAll('script[type="application/gzip"]')];
const filters = byId("filters").elements;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

async function unpack(block) {
  const text = atob(block.textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

// A side is a run's stage and view. The plain conversation is one side, whatever a task calls it.
function readSides(index) {
  const several = new Set(index.sides.map(([run]) => run)).size > 1;
  const sides = new Map();
  const byNumber = index.sides.map(([run, stage, view]) => {
    const plain = PLAIN_VIEWS.includes(view);
    const key = JSON.stringify([run, stage, plain || view]);
    if (!sides.has(key)) sides.set(key, { run, stage, plain, views: [], held: new Map() });
    const side = sides.get(key);
    side.views.push(view);
    side.label = `${several ? `${run}: ` : ""}${stage}, ${side.views.join(" / ")}`;
    return side;
  });
  for (const [side, item, form, block, place, score, marks] of index.conversations) {
    const { held } = byNumber[side];
    held.set(item, [...(held.get(item) ?? []), { form, block, place, score, marks }]);
  }
  return [...sides.values()];
}

// A suite may play an item in several forms. Like goes with like, and else what is scored with what is scored.
function paired(left = [], right = []) {
  const spare = left.find((one) => one.score !== null && right.every((other) => other.form !== one.form));
  const partner = ({ form, score }) => left.find((one) => one.form === form) ?? (score === null ? undefined : spare);
  const pairs = right.map((entry) => [partner(entry), entry]);
  const alone = left.filter((entry) => pairs.every(([taken]) => taken !== entry));
  return [...pairs, ...alone.map((entry) => [entry, undefined])];
}

// Before and after training; else two runs on the same items; else one turn and many.
function firstPair(sides) {
  const plain = sides.filter((side) => side.plain);
  const own = plain.filter((side) => side.run === plain[0].run);
  const last = own.at(-1) ?? sides.at(-1);
  if (own.length > 1) return [own[0], last];
  const rival = plain.findLast((side) => side !== last && [...side.held.keys()].some((item) => last.held.has(item)));
  if (rival) return [last, rival];
  return [sides.find((side) => side.run === last.run && side.views.includes("full")) ?? sides[0], last];
}

const shown = (score) => (score === null || score === undefined ? "–" : score.toFixed(2));
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const listed = (record) =>
  Object.entries(record).map(([name, value]) => `${name}: ${typeof value === "number" ? +value.toFixed(3) : asText(value)}`);
const calls = (message) => (message.tool_calls ?? []).map(({ function: f }) => `${f.name}(${asText(f.arguments)})`);
const said = (message) => [asText(message.content ?? ""), ...calls(message)].filter(Boolean).join("\n");
const folded = (title, text) => element("details", "", element("summary", "", title), element("div", "text", text));

function token(text, nats) {
  const span = element("span", "token", text);
  span.style.setProperty("--heat", Math.min(1, Math.log1p(nats) / Math.log1p(DARKEST)).toFixed(3));
  span.title = `${nats.toFixed(2)} nats`;
  return span;
}

// A token that is only part of a character has no text, and counts towards the one that completes it.
function tokens(pairs) {
  let carried = 0;
  return pairs.flatMap(([text, nats]) => {
    const sum = carried + nats;
    carried = text ? 0 : sum;
    return text ? [token(text, sum)] : [];
  });
}

function message({ role, ...rest }, turn, divergences) {
  const about = [role];
  if (turn) {
    const ended = { length: "cut at the limit", overflow: "outgrew the context" }[turn.stop];
    const score = turn.score !== null && `score ${shown(turn.score)}`;
    about.push(turn.label?.replace("_", " "), score, `${turn.reply_tokens} tokens`, ended, ...listed(turn.notes));
  }
  return element(
    "div",
    role === "assistant" ? "message assistant" : "message",
    element("div", "about", about.filter(Boolean).join(" · ")),
    turn?.reasoning && !divergences && folded("Reasoning", turn.reasoning),
    element("div", "text", divergences ? tokens(divergences.tokens) : said(rest)),
    divergences && folded("What the teacher read", divergences.teacher_view.map((m) => `${m.role}: ${said(m)}`).join("\n\n")),
  );
}

// A row for the heading, one for the opening messages and one for each turn, which line up across sides.
function pane(side, entry, conversation) {
  const score = entry && entry.score !== null && `score ${shown(entry.score)}`;
  const heading = element("h3", "", element("span", "", side.label, entry?.form && `, ${entry.form}`), element("span", "", score));
  if (!conversation) return element("article", "", heading, element("p", "quiet", "It holds no such conversation."));
  const { messages, turns, divergences, measures, error } = conversation;
  const start = messages.length - 2 * turns.length;
  const opening = element(
    "div",
    "",
    error && element("p", "caveat", `Lost to a fault, and not scored: ${error}`),
    element("div", "about", listed(measures).join(" · ")),
    messages.slice(0, start).map((m) => message(m)),
  );
  const exchanges = turns.map((turn, i) =>
    element("div", "", message(messages[start + 2 * i]), message(messages[start + 2 * i + 1], turn, divergences[i])),
  );
  return element("article", "", heading, opening, exchanges);
}

async function browse() {
  const index = await unpack(blocks.pop());
  const sides = readSides(index);
  const items = index.items.map(([task, id, sample, shards, previews], number) => ({ task, id, sample, shards, previews, number }));
  const order = new Intl.Collator("en", { numeric: true }).compare;
  items.sort((a, b) => order(a.task, b.task) || order(a.id, b.id) || a.sample - b.sample);
  const sampled = items.some((item) => item.sample);
  const pair = () => [sides[filters.left.value], sides[filters.right.value]];
  // Each counts the requests made, so that a slow one does not overwrite a later one.
  let [searches, openings] = [0, 0];
  let [found, start] = [[], 0];

  async function open(row, button) {
    const mine = ++openings;
    for (const other of byId("items").querySelectorAll("button")) other.ariaCurrent = other === button;
    const read = async (entry) => entry && (await unpack(blocks[entry.block]))[entry.place];
    const conversations = await Promise.all(row?.entries.map(read) ?? []);
    if (mine !== openings) return;
    const panes = conversations.map((conversation, i) => pane(row.sides[i], row.entries[i], conversation));
    byId("pair").style.setProperty("--rows", Math.max(1, ...panes.map((p) => p.children.length)));
    byId("pair").replaceChildren(...panes);
    byId("scale").hidden = !byId("pair").querySelector(".token");
  }

  function line(row) {
    const { item, form, scores } = row;
    const change = OUTCOMES["higher on the right"](...scores) ? "higher" : OUTCOMES["lower on the right"](...scores) ? "lower" : "";
    const button = element(
      "button",
      row.marks & DIVERGENCES ? "has-divergences" : "",
      element("span", "", item.id, form && ` ${form}`, sampled && ` #${item.sample + 1}`),
      element("span", change, scores.some((score) => score !== null) && scores.map(shown).join(" → ")),
      element("span", "quiet", item.previews[form]),
    );
    button.onclick = () => open(row, button);
    return element("li", "", button);
  }

  function turnTo(place) {
    start = place;
    const rows = found.slice(start, start + PAGE);
    const [first, last, all] = [start + 1, start + rows.length, found.length].map((n) => n.toLocaleString("en"));
    byId("count").textContent = rows.length ? `${first}–${last} of ${all}` : "No item fits.";
    byId("previous").disabled = !start;
    byId("next").disabled = start + PAGE >= found.length;
    byId("items").replaceChildren(...rows.map(line));
    byId("items").scrollTop = 0;
    open(rows[0], byId("items").querySelector("button"));
  }

  async function containing(rows, text, mine) {
    const wanted = Map.groupBy(rows.flatMap((row) => row.entries).filter(Boolean), (entry) => entry.block);
    const hits = new Set();
    for (const [block, entries] of wanted) {
      if (mine !== searches) break;
      const conversations = await unpack(blocks[block]);
      for (const entry of entries) {
        if (conversations[entry.place].messages.some((m) => said(m).toLowerCase().includes(text))) hits.add(entry);
      }
    }
    return rows.filter(({ item, entries }) => item.id.toLowerCase().includes(text) || entries.some((e) => hits.has(e)));
  }

  async function search() {
    const [mine, chosen, text] = [++searches, pair(), filters.text.value.trim().toLowerCase()];
    const { task, form, shards, outcome, mark } = Object.fromEntries(new FormData(byId("filters")));
    let rows = items
      .filter((item) => (!task || item.task === task) && (!shards || item.shards === Number(shards)))
      .flatMap((item) =>
        paired(...chosen.map((side) => side.held.get(item.number))).map((entries) => ({
          item,
          entries,
          sides: chosen,
          form: (entries[1] ?? entries[0]).form,
          scores: entries.map((entry) => entry?.score ?? null),
          marks: entries[0]?.marks | entries[1]?.marks,
        })),
      )
      .filter((row) => !form || row.entries.some((entry) => entry?.form === form))
      .filter((row) => !outcome || OUTCOMES[outcome](...row.scores))
      .filter((row) => !mark || row.marks & (1 << index.marks.indexOf(mark)));
    if (text) {
      byId("count").textContent = "Searching…";
      rows = await containing(rows, text, mine);
    }
    if (mine !== searches) return;
    const worth = (row) => 2 * row.entries.every(Boolean) + (row.marks & DIVERGENCES);
    found = rows.sort((a, b) => worth(b) - worth(a));
    turnTo(0);
  }

  function offer(name, values) {
    filters[name].append(new Option("any", ""), ...[...new Set(values)].map((value) => new Option(value, value)));
    filters[name].parentElement.hidden = !values.length;
  }

  firstPair(sides).forEach((first, i) => {
    filters[i ? "right" : "left"].append(...sides.map((side, n) => new Option(side.label, n, false, side === first)));
  });
  const present = index.conversations.reduce((marks, entry) => marks | entry.at(-1), 0);
  offer("task", items.map((item) => item.task));
  offer("form", index.conversations.map(([, , form]) => form).filter(Boolean));
  offer("shards", items.map((item) => item.shards).filter(Boolean).sort((a, b) => a - b));
  offer("outcome", Object.keys(OUTCOMES));
  offer("mark", index.marks.filter((_, bit) => present & (1 << bit)));
  byId("scale").lastElementChild.append(...[0, 0.5, 1, 2, 4, DARKEST].map((n) => token(n === DARKEST ? `${n}+` : `${n}`, n)));
  byId("filters").oninput = search;
  byId("filters").onsubmit = (event) => event.preventDefault();
  byId("previous").onclick = () => turnTo(start - PAGE);
  byId("next").onclick = () => turnTo(start + PAGE);
  byId("status").hidden = true;
  byId("browser").hidden = false;
  await search();
}

for (const figure of document.querySelectorAll("figure")) figure.querySelector("a").href = figure.querySelector("img").src;
if (blocks.length) await browse();
else byId("status").textContent = "No conversation's text is stored here.";
