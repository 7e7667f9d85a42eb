// Draws the timeline and the process tree. Text from a log reaches the page only as textContent.
"use strict";

const ROW_HEIGHT = 24, ROWS_DRAWN = 40, MAX_INDENT = 24, BARS = 120, MAX_TIMELINES = 50;
const LANES = {exec: "programs", deny: "refusals", connect: "connections"};
const LEADS = {run: "", exec: "", deny: "refused ", connect: "connected to ",
               grant: "allowed ", request: "sent "};
const byId = id => document.getElementById(id);
const runs = JSON.parse(byId("records").textContent);

function element(parent, tag, className, text) {
    const made = parent.appendChild(document.createElement(tag));
    made.className = className;
    made.textContent = text || "";
    return made;
}

// A process that never started a program has no record, so its children go under the command.
function buildTree(run) {
    const left = run.omitted ? `${run.omitted} later records are left out` : "";
    const root = {kind: "run", text: `Run ${run.number}`, detail: left, children: [], depth: 0};
    const current = new Map();
    let command = null;
    run.nodes = [];
    for (const [kind, seq, time, pid, ppid, text, detail, writer] of run.records) {
        run.length = time;
        if (kind === "exit") {
            if (current.has(pid)) current.get(pid).end = text;
            current.delete(pid);
            continue;
        }
        const parent = current.get(pid) || current.get(ppid) || command || root;
        const node = {kind, seq, time, pid, text, detail, writer, parent, children: []};
        node.depth = parent.depth + 1;
        parent.children.push(node);
        run.nodes.push(node);
        if (kind === "exec") current.set(pid, node);
        if (kind === "exec") command = command || node;
    }
    return root;
}

// Without recursion, since a chain of execs can be of any length.
function flatten(roots) {
    const list = [], stack = [...roots].reverse();
    while (stack.length) {
        const node = stack.pop();
        node.key = `${node.text} ${node.detail}`.toLowerCase();
        list.push(node);
        for (let i = node.children.length - 1; i >= 0; i--) stack.push(node.children[i]);
    }
    return list;
}

const nodes = flatten(runs.map(buildTree));
let shown = [], selected = null, writers = null;

function drawRow(node, index) {
    const row = element(byId("rows"), "div", `row ${node.kind}`);
    row.style.top = `${index * ROW_HEIGHT}px`;
    row.style.paddingLeft = `${Math.min(node.depth, MAX_INDENT) * 14}px`;
    row.setAttribute("role", "treeitem");
    row.setAttribute("aria-level", node.depth + 1);
    row.setAttribute("aria-selected", node === selected);
    if (node.children.length) row.setAttribute("aria-expanded", !node.closed);
    const mark = !node.children.length ? "" : node.closed ? "\u25b8" : "\u25be";
    element(row, "span", "toggle", mark).onclick = () => setClosed(node, !node.closed);
    element(row, "span", "text", LEADS[node.kind] + node.text);
    element(row, "span", "detail", node.detail);
    element(row, "span", "end", node.end);
    row.onclick = () => select(node);
}

// Only the rows in view exist, whatever the size of the log.
function draw() {
    byId("rows").style.height = `${shown.length * ROW_HEIGHT}px`;
    const first = Math.floor(byId("tree").scrollTop / ROW_HEIGHT);
    byId("rows").replaceChildren();
    shown.slice(first, first + ROWS_DRAWN).forEach((node, i) => drawRow(node, first + i));
}

// A match is shown with its ancestors.
function filter() {
    const words = byId("search").value.toLowerCase().split(" ").filter(Boolean);
    const onlyRefused = byId("refused").checked;
    const searching = words.length > 0 || onlyRefused || !!writers;
    let matches = 0;
    for (const node of nodes) {
        node.wanted = (!onlyRefused || node.kind === "deny") &&
            (!writers || writers.includes(node.writer)) &&
            words.every(word => node.key.includes(word));
        if (node.wanted && node.parent) matches++;
    }
    for (let i = nodes.length - 1; i >= 0; i--)
        if (nodes[i].wanted && nodes[i].parent) nodes[i].parent.wanted = true;
    shown = nodes.filter(node => {
        node.hidden = !searching && !!node.parent && (node.parent.closed || node.parent.hidden);
        return node.wanted && !node.hidden;
    });
    byId("count").textContent = `${matches} of ${nodes.length - runs.length} shown`;
    byId("all").hidden = !writers;
    draw();
}

function setClosed(node, closed) {
    node.closed = closed;
    filter();
}

function select(node) {
    const tree = byId("tree"), top = shown.indexOf(node) * ROW_HEIGHT;
    const facts = node.parent ? `record ${node.seq}, pid ${node.pid}, at ${node.time / 1000} s` : "";
    selected = node;
    byId("selected").textContent =
        [LEADS[node.kind] + node.text, node.detail, node.end, facts].filter(Boolean).join("\n");
    tree.scrollTop = Math.min(top, Math.max(tree.scrollTop, top + ROW_HEIGHT - tree.clientHeight));
    draw();
}

function reveal(node, onlyWriters = null) {
    writers = onlyWriters;
    byId("search").value = "";
    byId("refused").checked = false;
    for (let above = node.parent; above; above = above.parent) above.closed = false;
    filter();
    select(node);
    byId("selected").scrollIntoView({block: "nearest"});
}

// A log names the programs that wrote a file, not their processes, so each start of them is shown.
function linkToTree(button) {
    const {run, seq} = button.dataset, keys = button.dataset.writers?.split(" ");
    button.hidden = false;
    button.onclick = () => {
        const node = keys ? nodes.find(node => keys.includes(node.writer)) :
            runs.find(each => each.number === +run)?.nodes.find(node => node.seq === +seq);
        if (node) reveal(node, keys);
        else button.textContent = "not among the records of this page";
    };
}

function drawLane(run, kind) {
    const members = run.nodes.filter(node => node.kind === kind);
    if (!members.length) return;
    const buckets = Array.from({length: BARS}, () => []);
    for (const node of members) buckets[Math.floor(node.time * BARS / (run.length + 1))].push(node);
    const most = Math.max(...buckets.map(bucket => bucket.length));
    const lane = element(byId("timeline"), "div", `lane ${kind}`);
    element(lane, "span", "", `${LANES[kind]}: ${members.length}`);
    const bars = element(lane, "div", "bars");
    for (const bucket of buckets) {
        const bar = element(bars, "div", "");
        if (!bucket.length) continue;
        bar.style.height = `${25 + 65 * bucket.length / most}%`;
        bar.title = `${bucket.length} from ${bucket[0].time / 1000} s`;
        bar.onclick = () => reveal(bucket[0]);
    }
}

function drawTimeline() {
    for (const run of runs.slice(0, MAX_TIMELINES)) {
        element(byId("timeline"), "p", "", `Run ${run.number}, ${(run.length || 0) / 1000} s`);
        for (const kind in LANES) drawLane(run, kind);
    }
    if (runs.length > MAX_TIMELINES)
        element(byId("timeline"), "p", "", `${runs.length - MAX_TIMELINES} more runs are left out.`);
}

function onKey(event) {
    const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
    const closed = {ArrowLeft: true, ArrowRight: false}[event.key];
    if (step) select(shown[shown.indexOf(selected) + step] || selected || nodes[0]);
    else if (closed !== undefined && selected) setClosed(selected, closed);
    else return;
    event.preventDefault();
}

byId("search").oninput = byId("refused").onchange = () => {
    byId("tree").scrollTop = 0;
    filter();
};
byId("all").onclick = () => reveal(selected);
document.querySelectorAll("li button").forEach(linkToTree);
byId("tree").onscroll = draw;
byId("tree").onkeydown = onKey;
byId("activity").hidden = !runs.length;
drawTimeline();
filter();
