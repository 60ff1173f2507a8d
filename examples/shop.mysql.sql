-- The source of mysql-to-clickhouse.yaml. Load it into an empty database.
SET sql_mode = '';

CREATE TABLE customers (
  id            int unsigned PRIMARY KEY AUTO_INCREMENT,
  email         varchar(200) NOT NULL,
  password_hash varbinary(60) NOT NULL,
  born_on       date
);
INSERT INTO customers VALUES
  (1, 'ada@example.com', x'00ff', '1955-05-05'),
  (2, 'zoe@example.com', x'0a0d', '0000-00-00');

CREATE TABLE products (
  sku   varchar(20) PRIMARY KEY,
  price decimal(9,2) NOT NULL
);
INSERT INTO products VALUES ('007', 19.90), ('A-12', 625.00);

CREATE TABLE orders (
  id          bigint unsigned PRIMARY KEY AUTO_INCREMENT,
  customer_id int unsigned NOT NULL,
  status      enum('draft', 'paid', 'refunded') NOT NULL,
  total       decimal(12,2) NOT NULL,
  ordered_at  datetime NOT NULL,
  updated_at  timestamp(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6),
  KEY (updated_at)
);
INSERT INTO orders (customer_id, status, total, ordered_at) VALUES
  (1, 'paid', 19.90, '2024-01-15 12:00:00'),
  (1, 'paid', 1250.00, '2024-07-15 12:00:00'),
  (2, 'refunded', 625.00, '2025-02-01 08:30:00'),
  (2, 'draft', 19.90, '2025-02-02 09:00:00');

CREATE TABLE tmp_import (line text);
