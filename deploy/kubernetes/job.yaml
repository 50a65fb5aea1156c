# Renders batch/views.jsonl to batch/frames, both on the shared volume, in four shards through the Service.
# A pod that is restarted does only what is missing.
apiVersion: batch/v1
kind: Job
metadata:
  name: shadecast-batch
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  template:
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: capture
          image: registry.example.com/shadecast:0.1.0
          workingDir: /data/batch
          args:
            - capture
            - --views=views.jsonl
            - --out=frames
            - --shard=$(JOB_COMPLETION_INDEX)/4
            - --url=http://shadecast:8080/
          env:
            - name: JOB_COMPLETION_INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - name: SHADECAST_TOKEN
              valueFrom:
                secretKeyRef: {name: shadecast-token, key: token}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: shadecast-data}
