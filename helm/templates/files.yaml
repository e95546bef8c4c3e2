{{- if not .Values.workspaces.git.url }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "watchbill.metadata" (list . "workspaces") | nindent 2 }}
data:
  {{- range $path, $text := .Values.workspaces.files }}
  {{ include "watchbill.fileKey" $path | quote }}: {{ quote $text }}
  {{- end }}
{{- end }}
{{- with .Values.policy }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "watchbill.metadata" (list $ "policy") | nindent 2 }}
data:
  policy.yaml: {{ quote . }}
{{- end }}
{{- if and (ne .Values.sandbox "disabled") (not .Values.threads.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "watchbill.metadata" (list . "threads") | nindent 2 }}
  annotations:
    # It may hold work that was never pushed.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    # With the workers, as many storage classes bind a claim only once a pod uses it.
    argocd.argoproj.io/sync-wave: "2"
spec:
  accessModes: [{{ .Values.threads.accessMode }}]
  {{- with .Values.threads.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: {requests: {storage: {{ .Values.threads.size }}}}
{{- end }}
