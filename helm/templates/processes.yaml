{{- include "watchbill.check" . }}
{{- range $role := list "gateway" "worker" }}
{{- $own := get $.Values $role }}
{{- $me := list $ $role }}
{{- $isWorker := eq $role "worker" }}
{{- $scales := and $isWorker $.Values.worker.autoscaling.enabled }}
{{- $onOneNode := and $isWorker (ne $.Values.sandbox "disabled") (eq $.Values.threads.accessMode "ReadWriteOnce") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "watchbill.metadata" $me | nindent 2 }}
  annotations: {argocd.argoproj.io/sync-wave: "2"}
spec:
  {{- if not $scales }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: {{ ternary "25%" "1" $isWorker }}}}
  minReadySeconds: 5
  selector:
    matchLabels: {{- include "watchbill.selector" $me | nindent 6 }}
  template:
    {{- include "watchbill.pod" $me | nindent 4 }}
      {{- if and $isWorker (eq $.Values.sandbox "userNamespace") }}
      hostUsers: false
      {{- end }}
      terminationGracePeriodSeconds: {{ add 30 (ternary $.Values.worker.drainSeconds 0 $isWorker) }}
      {{- if $onOneNode }}
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{- include "watchbill.selector" $me | nindent 18 }}
      {{- else }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "watchbill.selector" $me | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - {{ include "watchbill.container" (list $ $role (list $role)) | indent 10 | trim }}
          ports:
            - {name: http, containerPort: 8790}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          # Not /readyz: an outage of one platform would take every gateway away from webhooks.
          readinessProbe: {httpGet: {path: /readyz/database, port: http}, periodSeconds: 5, timeoutSeconds: 4}
          {{- if not $isWorker }}
          # Requests still come until every proxy has heard that the pod is going.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "watchbill.metadata" $me | nindent 2 }}
spec:
  selector: {{- include "watchbill.selector" $me | nindent 4 }}
  ports:
    - {name: http, port: 8790, targetPort: http}
{{- /* Workers that share a node can only leave it together, so a budget would block its draining for ever. */}}
{{- if not $onOneNode }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "watchbill.metadata" $me | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "watchbill.selector" $me | nindent 6 }}
{{- end }}
{{- if $scales }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "watchbill.metadata" $me | nindent 2 }}
  annotations: {argocd.argoproj.io/sync-wave: "2"}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "watchbill.name" $ }}-worker}
  minReplicas: {{ $own.replicas }}
  maxReplicas: {{ $own.autoscaling.maxReplicas }}
  metrics: {{ toJson $own.autoscaling.metrics }}
{{- end }}
{{- end }}
