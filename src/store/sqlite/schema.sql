-- Format 3, which `PRAGMA user_version` holds; `PRAGMA application_id` is 0x706d7021.
-- Ids start at 1, and 0 refers to nothing. Names are ids in `string`.
-- A migration runs this too, so it makes only what is not there.

-- What all runs share. A node's id is above its parent's.
CREATE TABLE IF NOT EXISTS string(id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS
  frame(id INTEGER PRIMARY KEY, raw_name INT, module INT, file INT, line INT,
  flags INT, short_name INT, UNIQUE(raw_name, module, file, line, flags));
-- Where a frame was in its module, and where its function starts, so that it can be named later.
CREATE TABLE IF NOT EXISTS site(id INTEGER PRIMARY KEY, build_id INT, address INT, function INT,
  UNIQUE(build_id, address, function));
-- Where a call path has any site in it, `plain` leads to an older path with the same frames and no
-- sites. The views show only such paths, and a reader that names no frames loads only those.
CREATE TABLE IF NOT EXISTS node(id INTEGER PRIMARY KEY, parent INT, frame INT, site INT, plain INT,
  UNIQUE(parent, frame, site));
CREATE TABLE IF NOT EXISTS object(id INTEGER PRIMARY KEY, kind INT, name INT, pid INT, address INT,
  UNIQUE(kind, name, pid, address));
-- A lock with several holders has a row for each, and `more` leads to the next, which is older.
CREATE TABLE IF NOT EXISTS
  wait(id INTEGER PRIMARY KEY, object INT, holder_tid INT, holder_name INT,
  holder_node INT, holder_state INT, holder_syscall INT, holder_awaits INT, deadlocked INT,
  holder_session INT, holder_role INT, more INT, evidence INT, requests INT,
  UNIQUE(object, holder_tid, holder_name, holder_node, holder_state, holder_syscall,
    holder_awaits, deadlocked, holder_session, holder_role, more, evidence, requests));
-- Only a thread that something holds up has its id here, as `waiter`.
CREATE TABLE IF NOT EXISTS
  context(id INTEGER PRIMARY KEY, process INT, thread INT, state INT, syscall INT,
  wait INT, activity INT, session INT, waiter INT,
  UNIQUE(process, thread, state, syscall, wait, activity, session, waiter));

CREATE TABLE IF NOT EXISTS
  session(id INTEGER PRIMARY KEY, connection INT, user INT, title INT, statement INT,
  full_text INT, flags INT, database INT, event INT,
  UNIQUE(connection, user, title, statement, full_text, flags, database, event));
-- The longest time after its last statement began at which a run saw a session, in nanoseconds,
-- and when that was.
CREATE TABLE IF NOT EXISTS age(run INT, session INT, longest INT, seen INT,
  PRIMARY KEY(run, session)) WITHOUT ROWID;

-- Who ended the waits of an entry; in a run with a timeline, those of one trace, by a tick.
-- `waker` and `start` are both wakers, and the latter began the chain. Idle threads have no rows.
CREATE TABLE IF NOT EXISTS
  waker(id INTEGER PRIMARY KEY, kind INT, tid INT, name INT, node INT, session INT,
  UNIQUE(kind, tid, name, node, session));
CREATE TABLE IF NOT EXISTS
  waking(run INT, node INT, context INT, trace INT, resumed INT, waker INT, start INT, tick INT,
  waits INT, samples INT, longer_waits INT, total INT, longest INT,
  PRIMARY KEY(run, node, context, trace, resumed, waker, start, tick)) WITHOUT ROWID;

-- What pmp watch kept a run for. A stall that goes on has the same `ended` as the next one's `began`.
CREATE TABLE IF NOT EXISTS
  incident(run INT, began INT, ended INT, reason TEXT, output TEXT, kind TEXT);
CREATE INDEX IF NOT EXISTS incident_run ON incident(run, began);

-- A row of `sheet` is a set of counts, which are its rows in `entry`. A run has two sets: the counts
-- that were the same in every round, and the others. Runs share equal sets, so idle threads cost a
-- repeated run nothing. store/common.h says how `batches`, `cpu_use`, `delays` and `longest` are packed.
CREATE TABLE IF NOT EXISTS sheet(id INTEGER PRIMARY KEY, digest INT);
CREATE INDEX IF NOT EXISTS sheet_digest ON sheet(digest);
CREATE TABLE IF NOT EXISTS
  entry(sheet INT, node INT, context INT, samples INT, persistence INT, batches BLOB,
  PRIMARY KEY(sheet, node, context)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS
  program(id INTEGER PRIMARY KEY, name TEXT, version TEXT, UNIQUE(name, version));
CREATE TABLE IF NOT EXISTS
  run(id INTEGER PRIMARY KEY AUTOINCREMENT, program INT, host INT, build_id INT,
  label INT, settings INT, steady_sheet INT, varying_sheet INT, cpu_use BLOB, delays BLOB,
  uid INT, lacks INT, has_lines INT, has_kernel INT, started INT, rounds INT, samples INT,
  threads INT, elapsed INT, cpu_time INT, reused INT, asleep INT, stopped INT, truncated INT,
  dropped_ticks INT, pauses INT, median_pause INT, longest_pause INT, capture INT DEFAULT 0,
  cpu_quota INT DEFAULT 0, throttled INT DEFAULT 0, connection_limit INT DEFAULT 0,
  cpus INT DEFAULT 0, is_whole_command INT DEFAULT 0, UNIQUE(uid));
CREATE TABLE IF NOT EXISTS queue(run INT, pid INT, address INT, shift INT, longest BLOB,
  PRIMARY KEY(run, pid, address)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS upkeep(unswept_runs INT);
INSERT INTO upkeep SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM upkeep);

-- Only with --timeline. A `tick` is a round, and a `trace` is one thread's stack with its addresses.
-- A `spell` says in which consecutive ticks a trace was seen.
CREATE TABLE IF NOT EXISTS tick(run INT, number INT, time INT, rounds INT,
  PRIMARY KEY(run, number)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS
  trace(run INT, number INT, node INT, context INT, samples INT, persistence INT,
  batches BLOB, pid INT, tid INT, addresses BLOB, PRIMARY KEY(run, number));
CREATE TABLE IF NOT EXISTS spell(run INT, number INT, trace INT, tick INT, ticks INT, cpu INT,
  PRIMARY KEY(run, number)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS
  usage(run INT, pid INT, tid INT, watched INT, on_cpu INT, queued INT, slices INT,
  delays BLOB, PRIMARY KEY(run, pid, tid)) WITHOUT ROWID;

-- The views are the documented surface. They must go on giving the same answers.
CREATE VIEW IF NOT EXISTS executable(id, name, version, samples) AS
  SELECT program.id, name, version, sum(samples)
  FROM program JOIN run ON run.program = program.id GROUP BY program.id;

CREATE VIEW IF NOT EXISTS stack_node_data(id, symbol, file, line, module, inlined, raw_symbol) AS
  SELECT id,
    (SELECT text FROM string WHERE string.id = short_name),
    (SELECT text FROM string WHERE string.id = file),
    nullif(line, 0),
    (SELECT text FROM string WHERE string.id = module),
    flags & 1,
    (SELECT text FROM string WHERE string.id = raw_name)
  FROM frame;

CREATE VIEW IF NOT EXISTS stack_node(id, parent_id, exe_id, data_id, samples, self_samples) AS
  WITH RECURSIVE path(program, node, samples, self) AS (
    SELECT program, ifnull(plain, node.id), sum(entry.samples), sum(entry.samples)
    FROM run JOIN entry ON entry.sheet IN (run.steady_sheet, run.varying_sheet)
    JOIN node ON node.id = entry.node
    GROUP BY 1, 2
    UNION ALL
    SELECT program, parent, samples, 0 FROM path JOIN node ON node.id = path.node
    WHERE parent BETWEEN 1 AND node.id - 1)
  SELECT (program << 32) + id, (program << 32) + nullif(parent, 0), program, frame, samples, self
  FROM (SELECT program, node, sum(samples) AS samples, sum(self) AS self
    FROM path GROUP BY program, node) AS total
  JOIN node ON node.id = total.node;

CREATE VIEW IF NOT EXISTS
  stack_run(id, exe_id, started, unix_time, seconds, host, label, build_id, settings,
    rounds, samples, threads, cpu_ms, pauses, median_pause_us, longest_pause_us, truncated) AS
  SELECT id, program, datetime(started / 1000000, 'unixepoch'), started / 1e6, elapsed / 1e9,
    (SELECT text FROM string WHERE string.id = host),
    (SELECT text FROM string WHERE string.id = label),
    (SELECT text FROM string WHERE string.id = build_id),
    (SELECT text FROM string WHERE string.id = settings),
    rounds, samples, threads, cpu_time / 1e6, pauses, median_pause / 1e3, longest_pause / 1e3,
    truncated
  FROM run;

CREATE VIEW IF NOT EXISTS
  stack_sample(run_id, node_id, process, thread, state, syscall, samples) AS
  SELECT run.id, (program << 32) + ifnull(plain, node.id),
    (SELECT text FROM string WHERE string.id = process),
    (SELECT text FROM string WHERE string.id = thread),
    CASE state WHEN 1 THEN 'running' WHEN 2 THEN 'sleeping' WHEN 3 THEN 'disk'
      WHEN 4 THEN 'stopped' END,
    (SELECT text FROM string WHERE string.id = syscall),
    sum(entry.samples)
  FROM run JOIN entry ON entry.sheet IN (run.steady_sheet, run.varying_sheet)
  JOIN context ON context.id = entry.context JOIN node ON node.id = entry.node
  GROUP BY run.id, ifnull(plain, node.id), context.id;

-- This one only serves the next three.
CREATE VIEW IF NOT EXISTS judged_entry(run_id, node_id, context, activity, samples) AS
  SELECT run.id, (program << 32) + ifnull(plain, node.id), context.id,
    CASE activity WHEN 1 THEN 'cpu' WHEN 2 THEN 'queued' WHEN 3 THEN 'running' WHEN 4 THEN 'lock'
      WHEN 5 THEN 'disk' WHEN 6 THEN 'network' WHEN 7 THEN 'wait' WHEN 8 THEN 'idle'
      ELSE CASE state WHEN 1 THEN 'running' END END,
    entry.samples
  FROM run JOIN entry ON entry.sheet IN (run.steady_sheet, run.varying_sheet)
  JOIN context ON context.id = entry.context JOIN node ON node.id = entry.node;

CREATE VIEW IF NOT EXISTS stack_activity(run_id, node_id, activity, samples) AS
  SELECT run_id, node_id, activity, sum(samples) FROM judged_entry GROUP BY 1, 2, 3;

CREATE VIEW IF NOT EXISTS
  stack_wait(run_id, node_id, activity, kind, object, address, holder_tid, holder_thread,
    holder_connection, holder_role, more_holders, deadlocked, samples) AS
  SELECT run_id, node_id, judged_entry.activity,
    CASE kind WHEN 1 THEN 'mutex' WHEN 2 THEN 'rwlock' WHEN 3 THEN 'lock' WHEN 4 THEN 'join'
      WHEN 5 THEN 'condition' WHEN 6 THEN 'semaphore' WHEN 7 THEN 'futex' WHEN 8 THEN 'read'
      WHEN 9 THEN 'write' WHEN 10 THEN 'sync' WHEN 11 THEN 'file lock' WHEN 12 THEN 'connect'
      WHEN 13 THEN 'accept' WHEN 14 THEN 'server lock' WHEN 15 THEN 'open' WHEN 16 THEN 'child' END,
    (SELECT text FROM string WHERE string.id = object.name),
    nullif(address, 0), nullif(holder_tid, 0),
    (SELECT text FROM string WHERE string.id = holder_name),
    (SELECT nullif(connection, 0) FROM session WHERE session.id = holder_session),
    CASE WHEN holder_tid OR holder_session THEN
      CASE holder_role WHEN 0 THEN 'holder' WHEN 1 THEN 'ahead' WHEN 2 THEN 'suspect' END END,
    more != 0, deadlocked, sum(samples)
  FROM judged_entry JOIN context ON context.id = judged_entry.context
  JOIN wait ON wait.id = context.wait JOIN object ON object.id = wait.object
  GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12;

CREATE VIEW IF NOT EXISTS
  stack_statement(run_id, node_id, activity, connection, user, statement, full_text,
    in_transaction, samples, database, wait_event) AS
  SELECT run_id, node_id, judged_entry.activity, nullif(connection, 0),
    (SELECT text FROM string WHERE string.id = user),
    (SELECT text FROM string WHERE string.id = statement),
    (SELECT text FROM string WHERE string.id = full_text),
    flags & 2 != 0, sum(samples),
    (SELECT text FROM string WHERE string.id = database),
    (SELECT text FROM string WHERE string.id = event)
  FROM judged_entry JOIN context ON context.id = judged_entry.context
  JOIN session ON session.id = context.session WHERE connection OR statement
  GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 10, 11;

CREATE VIEW IF NOT EXISTS stack_stall(run_id, began, unix_time, seconds, reason, output) AS
  SELECT run, datetime(began / 1000000, 'unixepoch'), began / 1e6, (ended - began) / 1e6,
    reason, output
  FROM incident WHERE run IN (SELECT id FROM run);
