# The service. It needs a file named `token` in this folder. job.yaml is applied separately.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [volume.yaml, deployment.yaml, service.yaml, autoscaler.yaml]
secretGenerator:
  - name: shadecast-token
    files: [token]
    options:
      disableNameSuffixHash: true
