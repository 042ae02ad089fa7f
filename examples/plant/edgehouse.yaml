sources:
  - { name: plant, mqtt: { topic: "spBv1.0/plant/#" }, format: sparkplug, table: Metrics }

references:
  - { table: Machines, file: machines.csv }

rules:
  - name: too-hot
    table: Metrics
    # A reading that a node sends late must not switch anything.
    where: Metric == "Celsius" and not(IsHistorical)
    splitColumn: Device
    timeColumn: Timestamp
    property: toreal(Value)
    when: { increasesAbove: 90 }
    fireOnFirst: true
    recoversAt: 85
    notifyResolved: true
    message: "{Device} is at {value} °C"
    actions: [fan]

actions:
  fan:
    mqtt: { topic: "cmnd/{Device}/FAN", payload: "ON", resolvedPayload: "OFF", expiry: 30s }
