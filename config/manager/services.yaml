apiVersion: v1
kind: Service
metadata:
  name: hawser
spec:
  selector:
    app.kubernetes.io/name: hawser
    app.kubernetes.io/component: manager
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: hawser-metrics
spec:
  selector:
    app.kubernetes.io/name: hawser
    app.kubernetes.io/component: manager
  ports:
    - {name: metrics, port: 8443, targetPort: metrics}
