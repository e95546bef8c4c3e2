{{- $all := list . "" }}
{{- with .Values.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "watchbill.metadata" $all | nindent 2 }}
  {{- /* With the gateways: Argo CD waits for a load balancer, which may wait for pods. */}}
  annotations: {{ toJson (merge (deepCopy .annotations) (dict "argocd.argoproj.io/sync-wave" "2")) }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - {hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          {{- $paths := list "/slack/events" "/webhooks" "/pages" "/mcp/client.json" "/mcp/sign-in" "/mcp/callback" }}
          {{- if eq $.Values.console "ingress" }}{{ $paths = append $paths "/console" }}{{ end }}
          {{- range $paths }}
          - path: {{ . }}
            pathType: Prefix
            backend: {service: {name: {{ include "watchbill.name" $ }}-gateway, port: {name: http}}}
          {{- end }}
{{- end }}
{{- end }}
{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $servers := list }}
{{- if $.Values.postgres.bundled }}{{ $servers = append $servers (dict "port" 5432) }}{{ end }}
{{- if $.Values.valkey.bundled }}{{ $servers = append $servers (dict "port" 6379) }}{{ end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "watchbill.metadata" $all | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "watchbill.selector" $all | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    {{- with .from }}
    - from: {{ toJson . }}
      ports: [{port: 8790}]
    {{- end }}
    {{- with $servers }}
    - from:
        - podSelector:
            matchLabels: {{- include "watchbill.selector" $all | nindent 14 }}
      ports: {{ toJson . }}
    {{- end }}
  {{- if .egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- with $servers }}
    - to:
        - podSelector:
            matchLabels: {{- include "watchbill.selector" $all | nindent 14 }}
      ports: {{ toJson . }}
    {{- end }}
    {{- range .egress }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{- $metadata := include "watchbill.metadata" $all | fromYaml }}
metadata: {{ toJson (merge $metadata (dict "labels" .Values.serviceMonitor.labels)) }}
spec:
  selector:
    matchLabels: {{- include "watchbill.selector" $all | nindent 6 }}
  endpoints:
    - {port: http, path: /metrics}
{{- end }}
