// blocks
MATCH (p:Patient <of>)-[:HAS_SURFACE]->(f:Surface)-[:STORED_IN]->(b:Block)-[:READ_FROM]->(o:Source),
      (b)-[:ON_AXIS]->(a:Axis), (f)-[:MEASURED_ON]->(i:Instrument)
RETURN b.key AS block, b.digests AS digests, a.key AS axis, i.name AS instrument,
       o.key AS source, o.name AS file, f.key AS surface, p.id AS patient

// properties
MATCH (n:<label>) RETURN properties(n) AS properties

// by_key
UNWIND $keys AS key MATCH (n:<label> {<key>: key}) RETURN key, properties(n) AS node

// spectra
UNWIND $spans AS span
RETURN span[0] AS block, COLLECT {
  UNWIND range(span[0], span[0] + span[1] - 1) AS key MATCH (s:Spectrum {key: key})
  WITH properties(s) AS own RETURN [name IN $names | own[name]]
} AS rows

// intensities
UNWIND $keys AS key MATCH (b:Block {key: key}) RETURN key, b.intensities AS intensities

// counts
RETURN COUNT { (:Patient) } AS patients, COUNT { (:Surface) } AS surfaces, COUNT { (:Spectrum) } AS spectra,
       COUNT { (:Peak) } AS peaks, COUNT { (:Source) } AS files

// files_read
MATCH (n:Source|Sheet) RETURN n.path AS path
