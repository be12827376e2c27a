// replace_peaks
UNWIND $spectra AS spectrum
MATCH (s:Spectrum {key: spectrum[0]})
CALL (s) { MATCH (s)-[:HAS_PEAK]->(old) DETACH DELETE old }
FOREACH (peak IN spectrum[1] |
  CREATE (s)-[:HAS_PEAK]->(:Peak {
    name: toString(toInteger(round(peak[0]))), position: peak[0], height: peak[1], width: peak[2], run: $run
  }))

// peaks
MATCH (s:Spectrum)-[:HAS_PEAK]->(p)
RETURN s.key AS key, collect(p.position) AS position, collect(p.height) AS height, collect(p.width) AS width

// create
UNWIND $nodes AS node CREATE (n:<label>) SET n = node, n.run = $run, n.key = $run + '/' + node.key

// link_peaks
MATCH (b:Band {run: $run}) WITH b ORDER BY b.number
WITH collect(b) AS bands
UNWIND $keys AS key
MATCH (:Spectrum {key: key})-[:HAS_PEAK]->(p)
WITH p, bands, $band_at[toInteger(floor((p.position - $start) / $step))] AS number
WHERE p.position >= $start AND number >= 0
WITH p, bands[number] AS b
CREATE (p)-[:IN_BAND {run: $run}]->(b)

// embed
UNWIND $rows AS row
MATCH (n:<label> {<key>: row[0]})
CREATE (n)-[:EMBEDDED_AS]->(e:Embedding) SET e = row[1], e.name = $name, e.run = $run

// embeddings
MATCH (n:<label>)-[:EMBEDDED_AS]->(e:Embedding {run: $run}) RETURN n.<key> AS key, properties(e) AS properties

// link_similar
UNWIND $rows AS row
MATCH (n:<label> {<key>: row[0]})
UNWIND range(0, size(row[1]) - 1) AS rank
MATCH (other:<label> {<key>: row[1][rank]})
CREATE (n)-[:SIMILAR_TO {score: row[2][rank], rank: rank + 1, run: $run}]->(other)

// similar
MATCH (n:<label>)
CALL (n) {
  MATCH (n)-[link:SIMILAR_TO {run: $run}]->(other) WITH other ORDER BY link.rank
  RETURN collect(other.<key>) AS others
}
RETURN n.<key> AS key, others

// link_members
UNWIND $rows AS row
MATCH (n:<label> {<key>: row[0]}), (whole:<whole> {key: $run + '/' + row[1]})
CREATE (n)-[:<link> {run: $run}]->(whole)

// members
MATCH (n:<label>)-[:<link> {run: $run}]->(whole) RETURN n.<key> AS key, whole.number AS number

// of_run
MATCH (n:<label> {run: $run}) RETURN properties(n) AS properties

// link_predictions
UNWIND $rows AS row
MATCH (m:Model {key: $run + '/' + $model}), (n:<label> {<key>: row[0]})
CREATE (m)-[link:PREDICTED]->(n) SET link = row[1], link.held_out = true, link.run = $run

// link_molecules
UNWIND $rows AS row
MATCH (b:Band {key: row.band}), (m:Molecule {key: $run + '/' + row.molecule})
CREATE (b)-[:ASSIGNED_TO {low: row.low, high: row.high, source: row.source, run: $run}]->(m)

// link_amounts
MATCH (r:Reference {role: 'component'}) WITH r ORDER BY r.number
WITH collect(r) AS references
UNWIND $rows AS row
MATCH (s:Spectrum {key: row[0]})
UNWIND range(0, size(references) - 1) AS i
WITH s, row, i, references[i] AS r
CREATE (s)-[link:CONTAINS]->(r)
SET link = row[1], link.amount = row[2][i], link.se = row[3][i], link.ratio = row[4][i], link.run = $run

// amounts
MATCH (s:Spectrum)-[link:CONTAINS {run: $run}]->(r:Reference)
RETURN r.name AS name, collect(s.key) AS keys, collect(properties(link)) AS links

// link_profiles
UNWIND $rows AS row
MATCH (p:Patient {id: row[0]})
CREATE (p)-[:HAS_PROFILE]->(s:Profile) SET s = row[1], s.run = $run
