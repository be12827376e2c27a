// begin
CREATE (r:Run) SET r = $run, r.status = 'running', r.current = false, r.started = datetime()

// finish
MATCH (r:Run {id: $id})
CALL (r) { MATCH (old:Run {job: r.job, current: true}) SET old.current = false }
SET r.status = 'done', r.current = true, r.finished = datetime(), r.summary = $summary

// fail
MATCH (r:Run {id: $id, status: 'running'}) SET r.status = $status, r.error = $error, r.finished = datetime()

// latest
MATCH (r:Run) WITH r ORDER BY r.started DESC
WITH r.job AS job, collect(r) AS runs
RETURN job, head([r IN runs WHERE r.current | r {.id, .inputs, .settings, .summary}]) AS current,
       head([r IN runs | r {.status, .error, started: toString(r.started)}]) AS last

// leftovers
MATCH (r:Run {current: false}) WHERE r.status = 'running' OR r.holds_results
RETURN r.id AS id, r.job AS job, r.status AS status

// delete_links
MATCH ()-[link:<label> {run: $id}]->() CALL (link) { DELETE link } IN TRANSACTIONS OF 50000 ROWS

// delete_nodes
MATCH (n:<label> {run: $id}) CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 20000 ROWS

// emptied
MATCH (r:Run {id: $id}) SET r.holds_results = false

// history
MATCH (r:Run) WITH r ORDER BY r.started DESC LIMIT $most
RETURN r.job AS job, toString(r.started) AS started, r.status AS status, r.error AS error,
       duration.inSeconds(r.started, r.finished).seconds AS seconds

// current
MATCH (s:Study) RETURN s.edits AS edits, COLLECT { MATCH (r:Run {current: true}) RETURN r.id ORDER BY r.id } AS runs
