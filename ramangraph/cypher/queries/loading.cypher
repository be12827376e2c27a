// merge
UNWIND $nodes AS node MERGE (n:<label> {<key>: node.<key>}) SET n += node

// link_surfaces
UNWIND $surfaces AS surface
MATCH (f:Surface {key: surface.key}), (p:Patient {id: surface.patient})
MERGE (i:Instrument {name: surface.instrument})
CREATE (p)-[:HAS_SURFACE]->(f), (f)-[:MEASURED_ON]->(i)

// create_blocks
UNWIND $blocks AS block
MATCH (f:Surface {key: block.surface}), (o:Source {key: block.source}), (a:Axis {key: block.axis})
CREATE (f)-[:STORED_IN]->(b:Block), (b)-[:ON_AXIS]->(a), (b)-[:READ_FROM]->(o)
SET b = block.properties, f.quality_stamp = null, f.peaks_stamp = null
MERGE (f)-[:READ_FROM]->(o)
FOREACH (spectrum IN block.spectra | CREATE (f)-[:HAS_SPECTRUM]->(s:Spectrum) SET s = spectrum)

// delete_spectra
UNWIND $keys AS key
MATCH (s:Spectrum {key: key})
CALL (s) { MATCH (s)-[:HAS_PEAK|EMBEDDED_AS]->(part) DETACH DELETE part }
DETACH DELETE s

// delete_blocks
UNWIND $keys AS key
MATCH (f:Surface)-[:STORED_IN]->(b:Block {key: key})-[:READ_FROM]->(o:Source)
DETACH DELETE b
WITH DISTINCT f, o
MATCH (f)-[link:READ_FROM]->(o) WHERE NOT (f)-[:STORED_IN]->()-[:READ_FROM]->(o)
DELETE link

// delete_emptied
CALL () { MATCH (n:Surface) WHERE NOT (n)-[:STORED_IN]->() DETACH DELETE n }
CALL () {
  MATCH (n:Patient) WHERE NOT (n)-[:HAS_SURFACE]->()
  OPTIONAL MATCH (n)-[:EMBEDDED_AS|HAS_PROFILE]->(e) DETACH DELETE n, e
}
CALL () { MATCH (n:Instrument|Axis) WHERE NOT (n)--() DELETE n }

// save_calibration
MERGE (i:Instrument {name: $calibration.instrument})
MERGE (i)-[:CALIBRATED_BY]->(c:Calibration {date: $calibration.date})
SET c = $calibration, c.name = $calibration.standard + ' on ' + $calibration.date
WITH c MATCH (s:Study) SET s.edits = s.edits + 1

// replace_references
CALL () { MATCH (old:Reference) DETACH DELETE old }
CALL () { MATCH (r:Run {job: 'amounts', current: true}) SET r.current = false }
UNWIND $nodes AS node CREATE (r:Reference) SET r = node

// record_sheet
MERGE (:Sheet {name: $name, path: $path})
