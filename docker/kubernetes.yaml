# Push the image to your registry and name it below, then: kubectl apply -f docker/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kmeta
spec:
  # The autoscaler owns the number of replicas.
  selector:
    matchLabels: {app.kubernetes.io/name: kmeta}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kmeta}
    spec:
      automountServiceAccountToken: false
      # Otherwise the Service below would set KMETA_PORT to a URL in every pod.
      enableServiceLinks: false
      # The pod's first process then reaps a solver whose helper had to be killed.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: kmeta
          image: kmeta:0.1.0
          ports:
            - {name: http, containerPort: 8000}
          env:
            - name: KMETA_TOKEN
              valueFrom:
                secretKeyRef: {name: kmeta, key: token, optional: true}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {cpu: "2", memory: 3Gi}
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            timeoutSeconds: 3
          lifecycle:
            # Keep answering until the Service has stopped sending requests here.
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        # Only used with several workers, which share their metrics there.
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: kmeta
spec:
  selector: {app.kubernetes.io/name: kmeta}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: kmeta
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: kmeta}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
