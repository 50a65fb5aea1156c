# Uploads, saved views and prepared scenes, shared by all replicas.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: shadecast-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 200Gi
