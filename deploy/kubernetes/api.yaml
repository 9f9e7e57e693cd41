# The API. It waits for the Secret `driftline`, which docs/kubernetes.md shows how to create.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: driftline
  labels: &labels
    app.kubernetes.io/name: driftline
    app.kubernetes.io/component: api
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # For the pause below, 20 seconds of open requests, and then the snapshots.
      terminationGracePeriodSeconds: 65
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
      containers:
        - name: api
          image: driftline:0.1.0
          ports:
            - name: http
              containerPort: 8000
          env:
            - name: DRIFTLINE_API_KEYS
              valueFrom:
                secretKeyRef:
                  name: driftline
                  key: api-keys
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: driftline
                  key: redis-password
            - name: DRIFTLINE_STORE
              value: redis://:$(REDIS_PASSWORD)@driftline-redis:6379
            - name: DRIFTLINE_WORKERS
              value: "1"
            - name: DRIFTLINE_MEMORY_MB
              value: "1024"
          resources:
            # No limit on the CPU: throttling would delay predictions while a thread learns.
            requests:
              cpu: 500m
              memory: 2Gi
            limits:
              memory: 2Gi
          # The port opens once the kernels are loaded.
          startupProbe:
            httpGet:
              path: /health/live
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          # All pods share the store, so a short pause of it must not take them all out at once.
          readinessProbe:
            httpGet:
              path: /health/ready
              port: http
            periodSeconds: 10
            timeoutSeconds: 8
            failureThreshold: 3
          # This one does not ask the store, which no restart of the API would bring back.
          livenessProbe:
            httpGet:
              path: /health/live
              port: http
            periodSeconds: 10
            timeoutSeconds: 8
            failureThreshold: 6
          lifecycle:
            # Requests keep coming until every node has heard that the pod is leaving.
            preStop:
              exec:
                command: [sleep, "5"]
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: driftline
  labels: &labels
    app.kubernetes.io/name: driftline
    app.kubernetes.io/component: api
spec:
  selector: *labels
  ports:
    - name: http
      port: 8000
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: driftline
  labels: &labels
    app.kubernetes.io/name: driftline
    app.kubernetes.io/component: api
spec:
  maxUnavailable: 1
  # While Redis is away no pod is ready, and that must not block the draining of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: *labels
