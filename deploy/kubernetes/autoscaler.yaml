# Every frame is compressed on the CPU, so CPU use follows the frame rate and needs no metrics adapter.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: shadecast
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shadecast}
  minReplicas: 1
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 40}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600
