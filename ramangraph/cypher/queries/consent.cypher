// record_model
MERGE (m:SavedModel {key: $model.key}) SET m = $model
WITH m
CALL (m) { MATCH (m)-[old:TRAINED_ON]->() DELETE old }
UNWIND $patients AS id MATCH (p:Patient {id: id}) CREATE (m)-[:TRAINED_ON]->(p)

// record_backup
MERGE (b:Backup {name: $path}) SET b.made = datetime()

// mark_models
MATCH (:Patient {id: $patient})<-[:TRAINED_ON]-(m) SET m.withdrawn = true RETURN properties(m) AS model

// retire_results
MATCH (r:Run) WHERE NOT (r.current AND r.job IN ['quality', 'peaks', 'report'])
SET r.current = false, r.summary = '{}', r.settings = '{}', r.error = null

// mark_report
MATCH (r:Run {job: 'report', current: true}) SET r.settings = $settings
WITH r MATCH (m:Model {run: r.id}) SET m.withdrawn = true

// withdraw
CALL () { MATCH (o:Source) WHERE o.key IN $sources SET o.has_gaps = true }
CALL () { MATCH (o:Source) WHERE NOT ()-->(o) DELETE o }
MATCH (s:Study) SET s.revision = s.revision + 1, s.edits = s.edits + 1, s.awaits_purge = true

// purged
MATCH (s:Study) REMOVE s.awaits_purge
