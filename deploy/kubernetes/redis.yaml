# One durable Redis. It has no disruption budget, which with one pod would block every drain.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: driftline-redis
  labels: &labels
    app.kubernetes.io/name: driftline
    app.kubernetes.io/component: redis
spec:
  replicas: 1  # a second pod would be a second store, and not a replica
  serviceName: driftline-redis
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: redis
          image: redis:8.10-alpine
          workingDir: /data
          # Each write is on disk before it is acknowledged, and a full Redis refuses instead of
          # forgetting. Should the password be empty, protected mode turns other pods away.
          command: [
            redis-server,
            --appendonly, "yes", --appendfsync, always, --save, "",
            --maxmemory, 1gb, --maxmemory-policy, noeviction,
            --protected-mode, "yes", --requirepass, $(REDISCLI_AUTH),
          ]
          ports:
            - name: redis
              containerPort: 6379
          env:
            - name: REDISCLI_AUTH  # the probe's redis-cli reads this name
              valueFrom:
                secretKeyRef:
                  name: driftline
                  key: redis-password
          resources:
            # While Redis rewrites its file, it can take twice its maxmemory.
            requests:
              cpu: 250m
              memory: 2560Mi
            limits:
              memory: 2560Mi
          readinessProbe:
            exec:
              command: [sh, -c, redis-cli ping | grep -q PONG]
            periodSeconds: 5
            timeoutSeconds: 5
          # Not a ping, which fails for as long as Redis loads its file.
          livenessProbe:
            tcpSocket:
              port: redis
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - name: data
              mountPath: /data
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
---
apiVersion: v1
kind: Service
metadata:
  name: driftline-redis
  labels: &labels
    app.kubernetes.io/name: driftline
    app.kubernetes.io/component: redis
spec:
  selector: *labels
  ports:
    - name: redis
      port: 6379
      targetPort: redis
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: driftline-redis
  labels: &labels
    app.kubernetes.io/name: driftline
    app.kubernetes.io/component: redis
spec:
  podSelector:
    matchLabels: *labels
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: driftline
              app.kubernetes.io/component: api
      ports:
        - port: redis
