apiVersion: v1
kind: ConfigMap
metadata:
  name: hca-exporter
  labels:
    app.kubernetes.io/name: hca-exporter
data:
  config.yml: |
    # See config.example.yml. A change takes effect at `kubectl rollout restart daemonset/hca-exporter`.
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hca-exporter
  labels:
    app.kubernetes.io/name: hca-exporter
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hca-exporter
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hca-exporter
      annotations:
        kubectl.kubernetes.io/default-container: exporter
    spec:
      # RDMA devices and their interfaces belong to the node's network namespace.
      hostNetwork: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      nodeSelector:
        kubernetes.io/os: linux
      # A tainted node is the one to watch.
      tolerations:
        - operator: Exists
      initContainers:
        - name: own-state
          image: hca_exporter:0.1.0
          command: [chown, "65534:65534", /var/lib/hca_exporter]
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/hca_exporter}
      containers:
        - name: exporter
          image: hca_exporter:0.1.0
          args:
            - --config.file=/etc/hca_exporter/config.yml
            - --path.rootfs=/host
            - --umad.socket=/run/umad/umad.sock
          ports:
            - {name: metrics, containerPort: 19315}
          readinessProbe:
            httpGet: {path: /-/ready, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /-/healthy, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/hca_exporter, readOnly: true}
            - {name: state, mountPath: /var/lib/hca_exporter}
            - {name: control, mountPath: /run/hca_exporter}
            - {name: umad-socket, mountPath: /run/umad, readOnly: true}
            - {name: usr, mountPath: /host/usr, readOnly: true}
            - {name: modules, mountPath: /host/lib/modules, readOnly: true}
            - {name: dbus, mountPath: /host/run/dbus, readOnly: true}
        # Only this container can open umad and read the kernel log, modules and VPD. It listens on no port.
        - name: umad
          image: hca_exporter:0.1.0
          command: [serve-umad, /run/umad/umad.sock, --user=65534]
          # The usual place would now be in the node's /dev.
          terminationMessagePath: /run/umad/termination-log
          resources:
            requests: {cpu: 5m, memory: 8Mi}
            limits: {memory: 64Mi}
          securityContext:
            # Kubernetes has no narrower way to a device without a plugin. serve-umad drops every capability
            # but NET_ADMIN and SYSLOG.
            privileged: true
            runAsUser: 0
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: umad-socket, mountPath: /run/umad}
            # Not /dev/infiniband alone, which a driver restart removes and makes anew. It also holds kmsg.
            - {name: dev, mountPath: /dev}
      volumes:
        - {name: config, configMap: {name: hca-exporter}}
        - {name: control, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
        - {name: umad-socket, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
        - {name: state, hostPath: {path: /var/lib/hca_exporter, type: DirectoryOrCreate}}
        - {name: usr, hostPath: {path: /usr, type: Directory}}
        - {name: modules, hostPath: {path: /lib/modules, type: Directory}}
        - {name: dbus, hostPath: {path: /run/dbus, type: DirectoryOrCreate}}
        - {name: dev, hostPath: {path: /dev, type: Directory}}
