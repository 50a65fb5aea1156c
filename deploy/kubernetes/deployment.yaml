apiVersion: apps/v1
kind: Deployment
metadata:
  name: shadecast
spec:
  selector:
    matchLabels: {app: shadecast}
  # A surge would wait for ever in a cluster with no spare GPU.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels: {app: shadecast}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: shadecast
          image: registry.example.com/shadecast:0.1.0
          args: [serve, --host, 0.0.0.0, --data, /data, --gpu, "0"]
          env:
            - name: SHADECAST_TOKEN
              valueFrom:
                secretKeyRef: {name: shadecast-token, key: token}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: "8", memory: 8Gi}
            limits: {nvidia.com/gpu: 1, memory: 32Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: shadecast-data}
        - name: tmp
          emptyDir: {}
