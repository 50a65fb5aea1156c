apiVersion: v1
kind: Service
metadata:
  name: shadecast
spec:
  selector: {app: shadecast}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shadecast
  # For ingress-nginx. Any controller needs the like: large streamed uploads, and long waits for a reply.
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
spec:
  tls:
    - {hosts: [render.example.com], secretName: shadecast-tls}
  rules:
    - host: render.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: shadecast
                port: {name: http}
