# An Alertmanager configuration in which one cause is one notification. Give the receivers your own pager and ticket
# system, or merge the routes and inhibit_rules into the file that you have.
route:
  receiver: ticket
  group_by: [alertname, cluster]
  routes:
    - matchers: ['alertname =~ "HcaSwitchPortsDown|HcaSubnetManagerLost"']
      receiver: page
      group_by: [alertname, cluster, switch, switch_guid]
      group_wait: 30s

    # Nodes report one cause at different moments. Their alerts must wait for the one above that stands for them:
    # keep group_wait above the scrape interval plus the evaluation interval.
    - matchers: ['alertname = "HcaCheckCritical"']
      receiver: page
      group_by: [alertname, cluster, switch, switch_guid]
      group_wait: 150s

    - matchers: ['alertname = "HcaCheckWarning"']
      receiver: ticket
      group_by: [alertname, cluster, check]
      group_wait: 150s

inhibit_rules:
  - source_matchers: ['alertname = "HcaSwitchPortsDown"']
    target_matchers: ['alertname =~ "HcaCheck.+"', 'state = "Down"']
    equal: [cluster, switch, switch_guid]

  - source_matchers: ['alertname = "HcaSubnetManagerLost"']
    target_matchers: ['alertname =~ "HcaCheck.+"', 'state = "Init"']
    equal: [cluster]

  # A port that is not active also leaves its node short of expect.active_ports.
  - source_matchers: ['alertname = "HcaCheckCritical"', 'check = "port_state"', 'port != ""']
    target_matchers: ['alertname =~ "HcaCheck.+"', 'check = "port_state"', 'port = ""']
    equal: [cluster, job, instance]

  # A bad cable fails several checks.
  - source_matchers: ['alertname = "HcaCheckCritical"', 'port != ""']
    target_matchers: ['alertname =~ "HcaCheckWarning|HcaCableSuspect|HcaSlowerThanPeers"']
    equal: [cluster, job, instance, device, port]

receivers:
  - name: page
  - name: ticket
