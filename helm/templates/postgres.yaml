{{- if .Values.postgres.bundled }}
{{- $me := list . "postgres" }}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "watchbill.metadata" $me | nindent 2 }}
spec:
  serviceName: {{ include "watchbill.name" . }}-postgres
  selector:
    matchLabels: {{- include "watchbill.selector" $me | nindent 6 }}
  template:
    metadata:
      labels: {{- include "watchbill.selector" $me | nindent 8 }}
    spec:
      {{- include "watchbill.podBasics" (list . 999) | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: postgres
          image: {{ quote .Values.postgres.image }}
          args:
            - postgres
            - --max_connections=200
            - --jit=off
            # Parallel queries need more than a container's 64 MB of shared memory.
            - --max_parallel_workers_per_gather=0
            - --max_parallel_maintenance_workers=0
            # Failed statements and their details can hold what people wrote.
            - --log_min_error_statement=panic
            - --log_error_verbosity=terse
          env:
            - {name: POSTGRES_USER, value: watchbill}
            - name: POSTGRES_PASSWORD
              {{- include "watchbill.fromSecret" (list . "WATCHBILL_SERVERS_PASSWORD") | nindent 14 }}
            - {name: POSTGRES_INITDB_ARGS, value: --locale-provider=builtin --locale=C.UTF-8}
            - {name: PGDATA, value: /var/lib/postgresql/18/docker}
          ports:
            - {name: postgres, containerPort: 5432}
          # Over TCP, which is closed while the image makes the database.
          readinessProbe: {exec: {command: [pg_isready, -h, 127.0.0.1, -U, watchbill]}, periodSeconds: 3, timeoutSeconds: 3}
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}
          {{- include "watchbill.containerSecurity" "" | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
            - {name: sockets, mountPath: /var/run/postgresql}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: sockets, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.postgres.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources: {requests: {storage: {{ .Values.postgres.size }}}}
---
apiVersion: v1
kind: Service
metadata: {{- include "watchbill.metadata" $me | nindent 2 }}
spec:
  selector: {{- include "watchbill.selector" $me | nindent 4 }}
  ports:
    - {name: postgres, port: 5432}
{{- end }}
