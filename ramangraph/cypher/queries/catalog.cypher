// blocks
MATCH (p:Patient <of>)-[:HAS_SURFACE]->(f:Surface)-[:STORED_IN]->(b:Block)-[:READ_FROM]->(o:Source),
      (b)-[:ON_AXIS]->(a:Axis), (f)-[:MEASURED_ON]->(i:Instrument)
RETURN b.key AS block, b.digests AS digests, a.key AS axis, i.name AS instrument,
       o.key AS source, o.name AS file, f.key AS surface, p.id AS patient

// properties
MATCH (n:<label>) RETURN properties(n) AS properties

// by_key
UNWIND $keys AS key MATCH (n:<label> {<key>: key}) RETURN key, properties(n) AS node

// intensities
UNWIND $keys AS key MATCH (b:Block {key: key}) RETURN key, b.intensities AS intensities

// counts
RETURN COUNT { (:Patient) } AS patients, COUNT { (:Surface) } AS surfaces, COUNT { (:Spectrum) } AS spectra,
       COUNT { (:Peak) } AS peaks, COUNT { (:Source) } AS files
