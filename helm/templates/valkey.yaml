{{- if .Values.valkey.bundled }}
{{- $me := list . "valkey" }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "watchbill.metadata" $me | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "watchbill.selector" $me | nindent 6 }}
  template:
    metadata:
      labels: {{- include "watchbill.selector" $me | nindent 8 }}
    spec:
      {{- include "watchbill.podBasics" (list . 999) | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: valkey
          image: {{ quote .Values.valkey.image }}
          command: [valkey-server, --save, "", --requirepass, $(PASSWORD)]
          env:
            - name: PASSWORD
              {{- include "watchbill.fromSecret" (list . "WATCHBILL_SERVERS_PASSWORD") | nindent 14 }}
          ports:
            - {name: valkey, containerPort: 6379}
          readinessProbe: {tcpSocket: {port: valkey}, periodSeconds: 3}
          resources: {requests: {cpu: 50m, memory: 64Mi}, limits: {memory: 256Mi}}
          {{- include "watchbill.containerSecurity" "" | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "watchbill.metadata" $me | nindent 2 }}
spec:
  selector: {{- include "watchbill.selector" $me | nindent 4 }}
  ports:
    - {name: valkey, port: 6379}
{{- end }}
