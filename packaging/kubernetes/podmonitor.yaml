# For the Prometheus Operator. Add the labels that your Prometheus selects PodMonitors by.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: hca-exporter
  labels:
    app.kubernetes.io/name: hca-exporter
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hca-exporter
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      relabelings:
        - {action: replace, targetLabel: job, replacement: hca_exporter}
        # Alerts name the node to drain, and a node's series outlive its pod.
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_node_name]}
        - {action: labeldrop, regex: pod|container}
