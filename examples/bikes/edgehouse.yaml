# The project that `edgehouse demo` runs. A day in its city takes six minutes, so the durations are short.
database: [schema.kql]

sources:
  - name: stations
    mqtt: { topic: city/+/report }
    table: RawReports

references:
  - { table: Stations, file: stations.csv }
  - { table: Modes, file: modes.json }

rules:
  - name: ran-out
    table: Reports
    splitColumn: Station
    timeColumn: Timestamp
    property: Bikes
    when: { decreasesBelow: 1 }
    suppressFor: 5m
    message: "{Name} has just lent its last bike"

  - name: still-empty
    table: Reports
    splitColumn: Station
    timeColumn: Timestamp
    property: Bikes
    when: { isBelow: 1 }
    andStays: 25s
    message: "{Name} in {District} is still empty: send a truck"
    actions: [dispatch]

  - name: keeps-running-out
    table: Reports
    splitColumn: Station
    timeColumn: Timestamp
    property: Bikes
    when: { decreasesBelow: 1 }
    everyNthTime: { n: 2, within: 30s }
    message: "{Name} has run out again: it needs more bikes"

  - name: filling-up
    table: Reports
    splitColumn: Station
    timeColumn: Timestamp
    property: Fill
    when: { increasesAbove: 90 }
    suppressFor: 5m
    message: "{Name} is nearly full, with {Bikes} bikes"

  - name: overcharged
    table: Reports
    splitColumn: Station
    property: Battery
    when: { isAbove: 14.6 }
    suppressFor: 2m
    message: "The battery at {Name} reads {Battery} V"
    actions: [dispatch]

  - name: low-battery
    table: Reports
    splitColumn: Station
    property: Battery
    when: { isBelow: 11.2 }
    suppressFor: 2m
    message: "The battery at {Name} is down to {Battery} V"
    actions: [dispatch]

  - name: closed
    table: Reports
    splitColumn: Station
    property: Status
    when: { changesTo: closed }
    message: "{Name} has closed for repairs"

  - name: silent
    table: Reports
    splitColumn: Station
    when: { noPresenceOfData: 5s }
    message: "{Name} has stopped reporting"
    actions: [dispatch]

  - name: district-short
    query: Latest | summarize Empty = countif(Bikes == 0) by District | where Empty >= 3
    every: 5s
    splitColumn: District
    suppressFor: 1m
    message: "{District} has {Empty} empty stations"
    actions: [dispatch]

actions:
  dispatch: { mqtt: { topic: city/dispatch } }

dashboard:
  - title: Bikes ready to ride
    query: Latest | summarize sum(Bikes)
    width: 3
    height: 1

  - title: Empty stations
    query: Latest | summarize countif(Bikes == 0)
    unit: of 300
    width: 3
    height: 1

  - title: Reports
    query: Reports | where Timestamp > ago(2s) | summarize count() / 2
    unit: a second
    width: 3
    height: 1

  - title: Alerts
    query: Alerts | where ['time'] > ago(1m) | count
    unit: in the last minute
    width: 3
    height: 1

  - title: How full the stations are
    query: |
      Latest
      | project Longitude, Latitude, Name, Fill, District
      | render scatterchart with (kind = map, ymin = 0, ymax = 100)
    unit: "%"
    width: 6
    height: 7

  - title: Bikes per station, by district
    query: |
      ByDistrict
      | where Timestamp between (ago(3m) .. ago(1s))
      | project Timestamp, District, Bikes = round(Bikes, 1)
      | render timechart

  - title: Stations with no bikes
    query: Latest | where Bikes == 0 | sort by Name asc | project Name, Docks
    width: 3
    height: 4

  - title: Latest alerts
    query: Alerts | top 20 by ['time'] | project ['time'], rule, message
    every: 1s
    width: 3
    height: 4
