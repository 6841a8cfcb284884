-- Format 1. Ids start at 1, and 0 refers to nothing. Names are ids in `string`.

-- What all runs share. A node's id is above its parent's.
CREATE TABLE string(id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);
CREATE TABLE frame(id INTEGER PRIMARY KEY, raw_name INT, module INT, file INT, line INT,
  flags INT, short_name INT, UNIQUE(raw_name, module, file, line, flags));
CREATE TABLE node(id INTEGER PRIMARY KEY, parent INT, frame INT, UNIQUE(parent, frame));
CREATE TABLE object(id INTEGER PRIMARY KEY, kind INT, name INT, pid INT, address INT,
  UNIQUE(kind, name, pid, address));
CREATE TABLE wait(id INTEGER PRIMARY KEY, object INT, holder_tid INT, holder_name INT,
  holder_node INT, holder_state INT, holder_syscall INT, holder_awaits INT, deadlocked INT,
  UNIQUE(object, holder_tid, holder_name, holder_node, holder_state, holder_syscall,
    holder_awaits, deadlocked));
CREATE TABLE context(id INTEGER PRIMARY KEY, process INT, thread INT, state INT, syscall INT,
  wait INT, UNIQUE(process, thread, state, syscall, wait));

-- A sheet is a set of counts. A run has one of those that never varied, and one of the others.
CREATE TABLE sheet(id INTEGER PRIMARY KEY, digest INT);
CREATE INDEX sheet_digest ON sheet(digest);
CREATE TABLE entry(sheet INT, node INT, context INT, samples INT, persistence INT, batches BLOB,
  PRIMARY KEY(sheet, node, context)) WITHOUT ROWID;
CREATE TABLE program(id INTEGER PRIMARY KEY, name TEXT, version TEXT, UNIQUE(name, version));
CREATE TABLE run(id INTEGER PRIMARY KEY AUTOINCREMENT, program INT, host INT, build_id INT,
  label INT, settings INT, steady_sheet INT, varying_sheet INT, cpu_use BLOB, delays BLOB,
  uid INT, lacks INT, has_lines INT, has_kernel INT, started INT, rounds INT, samples INT,
  threads INT, elapsed INT, cpu_time INT, reused INT, asleep INT, stopped INT, truncated INT,
  dropped_ticks INT, pauses INT, median_pause INT, longest_pause INT, UNIQUE(uid));
CREATE TABLE queue(run INT, pid INT, address INT, shift INT, longest BLOB,
  PRIMARY KEY(run, pid, address)) WITHOUT ROWID;
CREATE TABLE upkeep(unswept_runs INT);
INSERT INTO upkeep VALUES(0);

-- Only with --timeline.
CREATE TABLE tick(run INT, number INT, time INT, rounds INT,
  PRIMARY KEY(run, number)) WITHOUT ROWID;
CREATE TABLE trace(run INT, number INT, node INT, context INT, samples INT, persistence INT,
  batches BLOB, pid INT, tid INT, addresses BLOB, PRIMARY KEY(run, number));
CREATE TABLE spell(run INT, number INT, trace INT, tick INT, ticks INT, cpu INT,
  PRIMARY KEY(run, number)) WITHOUT ROWID;
CREATE TABLE usage(run INT, pid INT, tid INT, watched INT, on_cpu INT, queued INT, slices INT,
  delays BLOB, PRIMARY KEY(run, pid, tid)) WITHOUT ROWID;

-- The views are the documented surface. They must go on giving the same answers.
CREATE VIEW executable(id, name, version, samples) AS
  SELECT program.id, name, version, sum(samples)
  FROM program JOIN run ON run.program = program.id GROUP BY program.id;

CREATE VIEW stack_node_data(id, symbol, file, line, module, inlined, raw_symbol) AS
  SELECT id,
    (SELECT text FROM string WHERE string.id = short_name),
    (SELECT text FROM string WHERE string.id = file),
    nullif(line, 0),
    (SELECT text FROM string WHERE string.id = module),
    flags & 1,
    (SELECT text FROM string WHERE string.id = raw_name)
  FROM frame;

CREATE VIEW stack_node(id, parent_id, exe_id, data_id, samples, self_samples) AS
  WITH RECURSIVE path(program, node, samples, self) AS (
    SELECT program, node, sum(entry.samples), sum(entry.samples)
    FROM run JOIN entry ON entry.sheet IN (run.steady_sheet, run.varying_sheet)
    GROUP BY program, node
    UNION ALL
    SELECT program, parent, samples, 0 FROM path JOIN node ON node.id = path.node
    WHERE parent BETWEEN 1 AND node.id - 1)
  SELECT (program << 32) + id, (program << 32) + nullif(parent, 0), program, frame, samples, self
  FROM (SELECT program, node, sum(samples) AS samples, sum(self) AS self
    FROM path GROUP BY program, node) AS total
  JOIN node ON node.id = total.node;

CREATE VIEW stack_run(id, exe_id, started, unix_time, seconds, host, label, build_id, settings,
    rounds, samples, threads, cpu_ms, pauses, median_pause_us, longest_pause_us, truncated) AS
  SELECT id, program, datetime(started / 1000000, 'unixepoch'), started / 1e6, elapsed / 1e9,
    (SELECT text FROM string WHERE string.id = host),
    (SELECT text FROM string WHERE string.id = label),
    (SELECT text FROM string WHERE string.id = build_id),
    (SELECT text FROM string WHERE string.id = settings),
    rounds, samples, threads, cpu_time / 1e6, pauses, median_pause / 1e3, longest_pause / 1e3,
    truncated
  FROM run;

CREATE VIEW stack_sample(run_id, node_id, process, thread, state, syscall, samples) AS
  SELECT run.id, (program << 32) + node,
    (SELECT text FROM string WHERE string.id = process),
    (SELECT text FROM string WHERE string.id = thread),
    CASE state WHEN 1 THEN 'running' WHEN 2 THEN 'sleeping' WHEN 3 THEN 'disk'
      WHEN 4 THEN 'stopped' END,
    (SELECT text FROM string WHERE string.id = syscall),
    entry.samples
  FROM run JOIN entry ON entry.sheet IN (run.steady_sheet, run.varying_sheet)
  JOIN context ON context.id = entry.context;
